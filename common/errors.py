"""Refusals that pages and the API both show to whoever asked."""


class RequestError(Exception):
    """The message is fit to show, and `status` and `code` go into the API's reply."""

    status = 400
    code = "invalid_parameter"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class ContentWithheld(RequestError):
    status = 403
    code = "content_withheld"


class RunNotFound(RequestError):
    status = 404
    code = "run_not_found"
