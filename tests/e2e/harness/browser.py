"""A headless Chromium that can reach nothing but 127.0.0.1."""

import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness.wait import PATIENCE, wait_until

_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
          "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
          "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self):
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        assert chromium and driver, "Chromium is missing: install chromium and chromium-driver"
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        for flag in _FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(driver), options=options)

    def close(self):
        self.driver.quit()

    def reset(self):
        """Leaves the page, and forgets its requests and messages."""
        self.driver.get("about:blank")
        self.requests()
        self.console()

    def emulate(self, width=1280, height=800, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """The text of every element that the CSS selector finds, all at one instant."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(found => found.textContent)", selector)

    def wait_for_texts(self, selector, expected):
        """Waits until those texts equal `expected`, or satisfy it if it is a function."""
        holds = expected if callable(expected) else lambda texts: texts == expected
        wait_until(lambda: holds(self.texts(selector)),
                   lambda: f"{selector} to be {expected}, not {self.texts(selector)}", timeout=3 * PATIENCE)

    def console(self):
        """The messages since the last call. Script errors and breaches of the page's policy are among them."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        """The URLs asked for since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
