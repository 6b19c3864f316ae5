"""vLLM asks for its API key under /v1 only, and /invocations answers the same requests without it."""

import hmac
import os

from starlette.responses import JSONResponse

OPEN_PATHS = ("/health", "/metrics")


class RequireKey:
    def __init__(self, app):
        self.app = app
        self.expected = f"Bearer {os.environ['VLLM_API_KEY']}".encode()

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            given = dict(scope["headers"]).get(b"authorization", b"")
            if not hmac.compare_digest(given, self.expected):
                return await JSONResponse({"error": "Unauthorized"}, 401)(scope, receive, send)
        await self.app(scope, receive, send)
