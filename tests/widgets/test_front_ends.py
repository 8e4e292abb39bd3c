"""What a front end gets from a real Jupyter kernel. `.ci/colab` also runs this on IPython 7.34 and ipywidgets 7.7."""

import os

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from paths import ROOT
from samples import FILL, MISTAKE, SCALE, TOTAL

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
PATIENCE = 120  # seconds
LIVE_CELLS = {
    "graph": "%%mlir --graph\n" + TOTAL,
    "stepper": '%%mlir --step "total(3)"\n' + TOTAL,
    "tiling explorer": "%%mlir --tile 2,2\n" + SCALE,
    "access player": "%%mlir --tile\n" + FILL,
    "pass viewer": "%%mlir --passes tile{sizes=2,2},canonicalize,cse,to-loops\n" + SCALE,
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    private = {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path_factory.mktemp("ipython"))}
    manager, started = start_new_kernel(startup_timeout=PATIENCE, env=os.environ | private)
    outputs_of(started, "%load_ext mlirlab")
    yield started
    started.stop_channels()
    manager.shutdown_kernel(now=True)


def outputs_of(client, source):
    messages = []
    client.execute_interactive(source, timeout=PATIENCE, output_hook=messages.append)
    kinds = ("display_data", "execute_result", "stream", "error")
    return [nbformat.v4.output_from_msg(message) for message in messages if message["msg_type"] in kinds]


def test_functions_are_bound_and_mistakes_are_shown(client):
    outputs_of(client, "%%mlir\n" + TOTAL)
    assert outputs_of(client, "print(total(5))")[0].text == "10\n"
    [error] = outputs_of(client, "%%mlir\n" + MISTAKE)
    assert error.traceback[0].startswith("line 3, column 23: error:")


@pytest.mark.parametrize("kind", LIVE_CELLS)
def test_a_live_view_has_a_widget_and_plain_html(client, kind):
    [output] = outputs_of(client, LIVE_CELLS[kind])
    assert {WIDGET_TYPE, "text/html", "text/plain"} <= set(output.data)
    assert not any(tag in output.data["text/html"] for tag in ("<button", "<input", "<select", "<svg", "<!--"))


def test_a_control_is_answered_under_the_number_of_its_request(client):
    [output] = outputs_of(client, LIVE_CELLS["graph"])
    request = {"method": "custom", "content": {"request": "seventh", "control": "node", "value": "1"}}
    content = {"comm_id": output.data[WIDGET_TYPE]["model_id"], "data": request}
    client.shell_channel.send(client.session.msg("comm_msg", content))
    while (message := client.get_iopub_msg(timeout=PATIENCE))["msg_type"] != "comm_msg":
        pass
    frame = message["content"]["data"]["state"]["frame"]
    assert frame["request"] == "seventh"
    assert "iter_args" in frame["saved"] and "iter_args" not in output.data["text/html"]


def test_nbconvert_exports_the_picture(client):
    from nbconvert import HTMLExporter

    cell = nbformat.v4.new_code_cell("", outputs=outputs_of(client, LIVE_CELLS["graph"]))
    page, _ = HTMLExporter(template_name="basic").from_notebook_node(nbformat.v4.new_notebook(cells=[cell]))
    assert "the dataflow of @total" in page and "image/svg+xml;base64" in page and "model_id" not in page
