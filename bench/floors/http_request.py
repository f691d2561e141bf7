"""Send one request and print the reply: HOST METHOD PATH [BODY]."""

import http.client
import sys

connection = http.client.HTTPConnection(sys.argv[1])
connection.request(*sys.argv[2:])
print(connection.getresponse().read().decode())
