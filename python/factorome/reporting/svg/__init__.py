"""Draw a panel straight to SVG, in a few milliseconds where matplotlib takes fifty or more.

What a panel shows is settled in ``plotting.panels``. This is only one more way to draw it.
"""
