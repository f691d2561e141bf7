"""The steps of the web flow in Playwright, with a screenshot wherever remit keeps a new one."""

import json
import os
import sys

from playwright.sync_api import sync_playwright

program, url, password, group, more = sys.argv[1:]
shots = []


def shot():
    shots.append(page.screenshot(path=f"shots/{len(shots)}.png"))


def click(locator):
    locator.click()
    page.wait_for_load_state()
    shot()


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=program, chromium_sandbox=os.geteuid() != 0)
    page = browser.new_page(viewport={"width": 1024, "height": 768})
    page.goto(url)
    shot()
    click(page.locator("#id_username"))
    page.keyboard.type("ada")
    shot()
    click(page.locator("#id_password"))
    page.keyboard.type(password)
    click(page.locator("[type=submit]"))
    page.locator("h1", has_text="Site administration").wait_for()
    click(page.locator(".model-group th a"))
    for name in [group, *(f"{group}-{n}" for n in range(int(more)))]:
        click(page.locator(".object-tools .addlink"))
        click(page.locator("#id_name"))
        page.keyboard.type(name)
        shot()
        click(page.locator("[name=_save]"))
        page.get_by_text("was added successfully").wait_for()
    browser.close()
print(json.dumps(len(shots)))
