"""Every refusal and warning that epsformer raises."""


class EpsformerError(Exception):
    """A refusal: the message names the cause and, where there is one, the next step."""


class TraceError(EpsformerError):
    """A callable does something that an expression graph cannot record."""


class CheckError(EpsformerError):
    """The weights do not support a claim. ``block`` is where, if one block is to blame."""

    def __init__(self, message: str, block: int | None = None) -> None:
        super().__init__(message)
        self.block = block


class EpsformerWarning(UserWarning):
    """The request is valid, but probably not what was meant."""
