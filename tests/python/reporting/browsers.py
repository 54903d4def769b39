"""Chromium and Firefox, as installed on the system, behind the few actions that the tests need.

Playwright drives only its own patched Firefox, so that one is driven by WebDriver BiDi, which it
speaks natively. ``events`` gathers every console message, error, dialog and request.
"""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

PATIENCE = 120  # seconds
_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "dom.events.testing.asyncClipboard": True,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "browser.download.viewableInternally.enabledTypes": "",
}


def _program(*names):
    found = filter(None, map(shutil.which, names))
    return next(found, None) or pytest.skip(f"{names[0]} is not on PATH")


class Browser:
    def texts(self, selector):
        """The text of each matching element that is not hidden."""
        return self.js(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(node => node.checkVisibility())"
            ".map(node => (node.innerText ?? node.textContent).replace(/\\s+/g, ' ').trim())"
        )

    def text(self, selector):
        return " ".join(self.texts(selector))


class Chromium(Browser):
    def __init__(self, page):
        self.page, self.events = page, []
        page.on("console", lambda message: self.events.append(message.text))
        page.on("pageerror", lambda error: self.events.append(str(error)))
        page.on("dialog", lambda dialog: (self.events.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: self.events.append(request.url))

    def open(self, path, width):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(path.as_uri())

    def js(self, expression):
        return self.page.evaluate(expression)

    def click(self, selector):
        self.page.locator(selector).first.click()

    def fill(self, selector, text):
        self.page.fill(selector, text)

    def download(self, selector):
        with self.page.expect_download() as started:
            self.click(selector)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()


class Firefox(Browser):
    def __init__(self, socket):
        self.socket, self.numbers, self.events, self.downloads = socket, count(1), [], []
        self._send("session.new", capabilities={})
        self.context = self._send("browsingContext.getTree")["contexts"][0]["context"]
        watched = ["log.entryAdded", "network.beforeRequestSent"]
        watched += ["browsingContext.userPromptOpened", "browsingContext.downloadEnd"]
        self._send("session.subscribe", events=watched, contexts=[self.context])

    def _receive(self):
        message = json.loads(self.socket.recv(PATIENCE))
        if message["type"] == "error":
            raise RuntimeError(message["message"])
        event = message.get("params", {})
        if message.get("method") == "browsingContext.downloadEnd":
            self.downloads.append(Path(event["filepath"]))
        elif event:
            self.events.append(event.get("request", {}).get("url") or str(event))
        return message

    def _send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := self._receive()).get("id") != number:
            pass
        return message["result"]

    def _evaluate(self, expression):
        target = {"context": self.context}
        reply = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        if reply["type"] == "exception":
            raise RuntimeError(reply["exceptionDetails"]["text"])
        return reply["result"]

    def open(self, path, width):
        size = {"width": width, "height": 800}
        self._send("browsingContext.setViewport", context=self.context, viewport=size)
        self._send(
            "browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete"
        )

    def js(self, expression):
        answer = self._evaluate(f"(async () => JSON.stringify(await ({expression}) ?? null))()")
        return json.loads(answer["value"])

    def click(self, selector):
        # Firefox scrolls to a box that was just filled at its next paint, which must come first.
        self.js("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        find = f"document.querySelector({json.dumps(selector)})"
        node = self._evaluate(f"{find}.scrollIntoView({{block: 'center'}}), {find}")
        origin = {"type": "element", "element": {"sharedId": node["sharedId"]}}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._send("input.performActions", context=self.context, actions=[mouse])

    def fill(self, selector, text):
        """Replaces the box's text at once, as pasting does."""
        find = f"document.querySelector({json.dumps(selector)})"
        command = f"'insertText', false, {json.dumps(text)}" if text else "'delete'"
        self._evaluate(f"{find}.focus(), {find}.select(), document.execCommand({command})")

    def download(self, selector):
        self.click(selector)
        while not self.downloads:
            self._receive()
        path = self.downloads.pop()
        content = path.read_bytes()
        path.unlink()
        return path.name, content


@contextmanager
def chromium(folder):
    api = pytest.importorskip("playwright.sync_api")
    program = _program("chromium", "chromium-browser", "google-chrome")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=_QUIET_CHROMIUM, downloads_path=folder
        )
        permissions = ["clipboard-read", "clipboard-write"]
        yield Chromium(browser.new_context(offline=True, permissions=permissions).new_page())


@contextmanager
def firefox(folder):
    client = pytest.importorskip("websockets.sync.client")
    program = _program("firefox-esr", "firefox")
    preferences = _FIREFOX_PREFERENCES | {"browser.download.dir": str(folder)}
    (folder / "user.js").write_text(
        "".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()
        )
    )
    command = [program, "--headless", "--no-remote", "--profile", folder]
    command += ["--remote-debugging-port", "0", "about:blank"]
    log, home = folder / "log.txt", os.environ | {"HOME": str(folder)}
    with (
        log.open("w") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream, env=home) as process,
    ):
        try:
            address = _address(process, log)
            with client.connect(
                address, proxy=None, max_size=None, open_timeout=PATIENCE
            ) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def _address(process, log):
    """Where this Firefox says that it listens."""
    for _ in range(10 * PATIENCE):
        if found := re.search(r"BiDi listening on (ws://\S+)\n", log.read_text()):
            return f"{found[1]}/session"
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
            break
    raise RuntimeError(f"Firefox did not start: {log.read_text()}")
