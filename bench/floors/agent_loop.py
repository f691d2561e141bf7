"""The least that an agent can be: ask, run the command, ask again."""

import http.client
import json
import os
import subprocess
import sys

connection = http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
messages = [{"role": "user", "content": sys.argv[1]}]
while True:
    connection.request("POST", "/v1/chat/completions", json.dumps({"messages": messages}).encode())
    message = json.load(connection.getresponse())["choices"][0]["message"]
    if "tool_calls" not in message:
        break
    messages.append(message)
    for call in message["tool_calls"]:
        argv = json.loads(call["function"]["arguments"])["argv"]
        output = subprocess.run(argv, capture_output=True, text=True).stdout
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
