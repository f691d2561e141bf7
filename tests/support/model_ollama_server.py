"""A real Ollama on loopback, with its cloud off and the model in the file that REMIT_TEST_GGUF names."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import ollama
import pytest

from tests.support.llama import free_port, running
from tests.support.programs import need

# SmolLM2's own template drops tools. With this one Ollama shows them and parses calls.
TEMPLATE = """{{- range $i, $m := .Messages }}<|im_start|>\
{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}
{{ .Content }}{{ if and (eq $i 0) $.Tools }}
Tools:{{ range $.Tools }}
{{ .Function }}{{ end }}{{ end }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


@contextlib.contextmanager
def ollama_server():
    """Yields its address. It has one model, `smol`."""
    program, model = need("ollama"), os.environ.get("REMIT_TEST_GGUF")
    if not model:
        pytest.skip("needs a model file in REMIT_TEST_GGUF")
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        with running([program, "serve"], env, port, "/api/version"):
            recipe = Path(home, "Modelfile")
            recipe.write_text(
                f'FROM {Path(model).resolve()}\nTEMPLATE """{TEMPLATE}"""\n'
                "PARAMETER temperature 0\nPARAMETER num_thread 1\nPARAMETER stop <|im_end|>\n"
            )
            subprocess.run(
                [program, "create", "smol", "-f", recipe], env=env, check=True, capture_output=True
            )
            yield f"http://127.0.0.1:{port}"


def loaded_window(url):
    [loaded] = ollama.Client(url, trust_env=False).ps().models
    return loaded.context_length
