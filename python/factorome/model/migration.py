"""Bring a fit that an earlier release saved, in a file or by R's ``saveRDS``, up to date."""

from typing import Any

from factorome.model.factorization import Factorization


def current_fit(**fields: Any) -> Factorization:
    """A fit from its stored fields, whichever release wrote them."""
    info = dict(fields["info"])
    projection = info.get("projection", {})
    if "ridge" in projection and "allows_missing" not in projection:
        info["projection"] = {**projection, "allows_missing": bool(fields["modes"])}
    return Factorization(**{**fields, "info": info})
