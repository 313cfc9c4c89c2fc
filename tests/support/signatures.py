"""The headers with which senders sign a body."""

import hmac

from standardwebhooks.webhooks import Webhook

STANDARD_SECRET = "whsec_YSBrZXkgZm9yIHRoZSB0ZXN0cw=="


def github_headers(body, secret):
    return {"X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"}


def standard_headers(body, time, secret=STANDARD_SECRET):
    return {
        "webhook-id": "one",
        "webhook-timestamp": str(int(time.timestamp())),
        "webhook-signature": Webhook(secret).sign("one", time, body),
    }
