from tests.readers import member, viewer  # noqa: F401
