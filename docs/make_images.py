"""Renews the screenshots in images/: python docs/make_images.py

It needs the `test` extra, Chromium, and `iree-compile` on PATH.
"""

import sys
from pathlib import Path

from playwright.sync_api import Locator, expect

ROOT = Path(__file__).resolve().parent.parent
IMAGES = ROOT / "docs" / "images"
sys.path.insert(0, str(ROOT / "tests" / "support"))

CLASSIFIER = """func.func @main(%x: tensor<6x12xf32>, %w: tensor<12x24xf32>, %b: tensor<24xf32>) -> tensor<6xf32> {
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<6x12xf32>, tensor<12x24xf32>) -> tensor<6x24xf32>
  %bias = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<24xf32>) -> tensor<6x24xf32>
  %sum = stablehlo.add %product, %bias : tensor<6x24xf32>
  %active = stablehlo.tanh %sum : tensor<6x24xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %scores = stablehlo.reduce(%active init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<6x24xf32>, tensor<f32>) -> tensor<6xf32>
  return %scores : tensor<6xf32>
}"""
DENSE = """func.func @dense(%x: tensor<30x24xf32>, %w: tensor<24x32xf32>, %b: tensor<30x32xf32>) -> tensor<30x32xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<30x24xf32>, tensor<24x32xf32>)
      outs(%b : tensor<30x32xf32>) -> tensor<30x32xf32>
  return %y : tensor<30x32xf32>
}"""
# The README's first example.
SPEED = (ROOT / "README.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python\n")
SPEED_HEIGHT = 432  # down to the roofline, without the listings


def show_a_checked_fusion(view: Locator) -> None:
    view.get_by_role("button", name="Check answers").click()
    expect(view.locator(".ml-verdict")).to_contain_text("same")
    view.locator(".ml-pass:visible", has_text="ElementwiseOpFusion").first.click()
    view.get_by_label("Side by side").check()


def show_a_later_tile(view: Locator) -> None:
    view.get_by_role("slider", name="tile").fill("38")
    expect(view.locator("[data-bars-missing]")).to_have_count(0)


def show_a_node(view: Locator) -> None:
    view.locator(".node", has_text="tanh").click()


# For each image: its cell, what to do in the view, and the width of the window.
SCENES = {
    "pass-viewer": (f"%%mlir --passes flow --tool iree-compile\n{CLASSIFIER}", show_a_checked_fusion, 1500),
    "tiling-explorer": (f"%%mlir --tile 8,8,4\n{DENSE}", show_a_later_tile, 1100),
    "graph": (f"%%mlir --passes to-linalg --graph\n{CLASSIFIER}", show_a_node, 1100),
}


def main() -> None:
    from browser import jupyterlab

    expect.set_options(timeout=120_000)
    with jupyterlab() as lab:
        notebook = lab.open([cell for cell, _, _ in SCENES.values()])
        for cell, (name, (_, arrange, width)) in enumerate(SCENES.items()):
            notebook.page.set_viewport_size({"width": width, "height": 1200})
            notebook.run(cell)
            view = notebook.output(cell).locator(".ml-live").last
            expect(view).to_be_visible()
            arrange(view)
            expect(view).to_have_attribute("aria-busy", "false")
            view.evaluate("view => { document.activeElement.blur(); view.scrollIntoView({ block: 'center' }); }")
            notebook.page.mouse.move(0, 0)
            view.screenshot(path=IMAGES / f"{name}.png")
        notebook = lab.open([SPEED], width=1200)
        notebook.page.set_viewport_size({"width": 1200, "height": 1600})
        notebook.run(0)
        box = notebook.output(0).locator(".jp-OutputArea-output").last.bounding_box()
        notebook.page.screenshot(path=IMAGES / "speed.png", clip=box | {"height": SPEED_HEIGHT})


if __name__ == "__main__":
    main()
