"""Thirty Chromium tabs on one server, each editing every 3 s, while one more runs searches.

Students bring their own processors, but these tabs share the server's. So all but `--painting` of
them behave as background tabs do: they apply each update, and draw nothing. A delay runs from the
click to the updated page.

python -m tests.benchmarks.classroom [--painting 2] [--classes 3]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from engine import Campaign
from engine.campaign import links
from tests.benchmarks.classroom import EVERY_S, USERS, private_mb
from tests.browser import Tab, chromium, server

SECONDS = 45

# Each tab acts by itself: one driver could not keep thirty to their times.
STUDENT = """async ({far, paints, start, steps, every}) => {
  const page = Bokeh.documents[0], view = Bokeh.index.find_one(page.get_model_by_name("radius"))
  const sleep = (ms) => new Promise((done) => setTimeout(done, ms))
  const between = (low, high) => low + Math.random() * (high - low)
  const find = (root, query) => root.querySelector(query) ?? [...root.querySelectorAll("*")]
    .map((each) => each.shadowRoot && find(each.shadowRoot, query)).find(Boolean)
  const toggle = find(document, "input[data-name=J0614]"), surface = view.canvas_view.events_el
  const point = (type, [radius, mass]) => {
    const box = surface.getBoundingClientRect(), {x_scale, y_scale} = view.frame
    const clientX = box.left + x_scale.compute(radius), clientY = box.top + y_scale.compute(mass)
    surface.dispatchEvent(new PointerEvent(type, {clientX, clientY, pointerId: 1}))
  }
  if (!paints) {
    window.requestAnimationFrame = () => 0
    document.body.style.visibility = "hidden"
  }
  let updated = () => {}
  const apply = page.apply_json_patch.bind(page)
  page.apply_json_patch = (patch, ...rest) => {
    apply(patch, ...rest)
    if (patch.events.some((event) => event.attr === "data")) {
      const tell = updated
      if (paints) requestAnimationFrame(() => setTimeout(tell))
      else tell()
    }
  }
  window.delays = []
  await sleep(start - Date.now())
  for (let step = 0; step < steps; step++) {
    const began = performance.now(), painted = new Promise((done) => { updated = done })
    if (step % 2 && !far) toggle.click()
    else {
      const {star} = JSON.parse(page.get_model_by_name("sketch").state).shapes[0]
      const radius = far ? between(13.6, 14.6) : between(11.3, 12.6)
      const to = [radius, star.mass_msun > 1.52 ? between(1.1, 1.5) : between(1.6, 2)]
      point("pointerdown", [star.radius_km, star.mass_msun])
      point("pointermove", to)
      point("lostpointercapture", to)
    }
    await painted
    delays.push(performance.now() - began)
    await sleep(every - delays.at(-1))
  }
}"""


def seat(browser, address, number, generator):
    far = number % 6 == 0
    star = {"mass_msun": 1.55, "radius_km": generator.uniform(11.5, 12.5)}
    errors = {"sigma_mass_msun": 0.06, "sigma_radius_km": 0.08 if far else 0.35}
    tab = Tab(browser, f"{address}#{links.pack(Campaign.today().add(**star, **errors))}")
    tab.switch("star").wait_for()
    return tab, far


def lecture(address, memory_mb, painting, generator):
    before, steps = memory_mb(), SECONDS // EVERY_S
    with chromium() as browser:
        students = [seat(browser, address, number, generator) for number in range(USERS)]
        planner = Tab(browser, address)
        planner.button("Plan").click()
        start_s = time.time() + 5
        for number, (tab, far) in enumerate(students):
            start = 1e3 * (start_s + generator.uniform(0, EVERY_S))
            given = {"far": far, "start": start, "steps": steps, "every": 1e3 * EVERY_S}
            given["paints"] = number >= USERS - painting
            tab.page.evaluate(f"(given) => {{ ({STUDENT})(given) }}", given)
        during = 0
        while time.time() < start_s + SECONDS:
            planner.page.wait_for_timeout(5000)
            planner.switch("J0030").click()
            during = max(during, memory_mb())
        delays = []
        for tab, _ in students:
            tab.soon(lambda tab=tab: tab.page.evaluate("delays.length") == steps)
            delays += tab.page.evaluate("delays")
            assert tab.faults == []
        browser.close()
    time.sleep(40)
    median, slow = np.quantile(delays, [0.5, 0.95])
    print(
        f"{len(delays)} updates: median {median:.0f} ms, 95th percentile {slow:.0f} ms. Private "
        f"memory: {before:.0f} MB before, {during:.0f} MB in class, {memory_mb():.0f} MB after",
        flush=True,
    )


def main(painting=2, classes=3):
    with server(Path(tempfile.mkdtemp()) / "log") as (address, process):
        memory_mb = partial(private_mb, process)
        time.sleep(15)  # until it has warmed up
        generator = np.random.default_rng(0)
        for _ in range(classes):
            lecture(address, memory_mb, painting, generator)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--painting", type=int, default=2)
    parser.add_argument("--classes", type=int, default=3)
    main(**vars(parser.parse_args()))
