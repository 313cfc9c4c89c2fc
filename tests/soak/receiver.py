"""The endpoint that the UPDATE and DELETE rules call."""

from tests.soak.event_ledger import Delivery
from tests.support.endpoint import Endpoint

# So that a leader often has unfinished events when a fault strikes.
_REFUSED_SHARE = 0.1


class Receiver(Endpoint):
    def __init__(self, random):
        super().__init__()
        self.refuse(lambda call: random.random() < _REFUSED_SHARE)

    def deliveries(self):
        """The calls that it accepted, less any that a kill cut short."""
        return [
            Delivery(**call.json, key=call.headers["Idempotency-Key"])
            for call in list(self.requests)
            if call.status == 200 and len(call.body) == int(call.headers["Content-Length"])
        ]
