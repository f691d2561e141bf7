"""Send model requests of about SIZE bytes, and write their seconds to times.json: URL SIZE new|growing.

Their text is Python's own source, so that the scanner has real code to read.
"""

import http.client
import json
import os
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

REQUESTS, PART = 40, 2000
url, size, is_new = urlsplit(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "new"
text = "".join(each.read_text() for each in sorted(Path(os.__file__).parent.glob("*.py"))[:60])


def part(n, tag):
    return {"role": "user", "content": f"{tag} {text[n % 450 * PART : (n % 450 + 1) * PART]}"}


times = []
for step in range(REQUESTS):
    messages = [part(n, f"{n} {step * is_new}") for n in range(size // (PART + 100) - 1)] + [part(step, step)]
    body = json.dumps({"messages": messages, "stream": True}).encode()
    began, connection = time.perf_counter(), http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/chat/completions", body, {"x-api-key": os.environ["TOKEN"]})
    assert connection.getresponse().read().endswith(b"[DONE]\n\n")
    times.append(time.perf_counter() - began)
    time.sleep(0.005)
Path("times.json").write_text(json.dumps(times[1:]))
