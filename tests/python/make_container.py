"""Makes the container `lake` in Azurite. No client that the tests have can do that."""

import base64
import email.utils
import hmac
import os
import time
import urllib.request

from service import OPENER

headers = {"x-ms-date": email.utils.formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
signed = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
signed += ["/diffgate/diffgate/lake", "restype:container"]
key = base64.b64decode(os.environ["TEST_AZURE_KEY"])
signature = base64.b64encode(hmac.digest(key, "\n".join(signed).encode(), "sha256")).decode()
headers["Authorization"] = f"SharedKey diffgate:{signature}"
url = f"{os.environ['TEST_AZURE_ENDPOINT']}/diffgate/lake?restype=container"

for tries_left in reversed(range(300)):
    try:
        OPENER.open(urllib.request.Request(url, headers=headers, method="PUT"))
        break
    except OSError:
        if not tries_left:
            raise
        time.sleep(0.1)
