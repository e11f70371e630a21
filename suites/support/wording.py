"""A failure in a case's own words."""

from gpuconform import assert_same_values


def reworded(message, seen, expected, **options):
    """Always fails. It does so through the comparison, from which `repro` learns what is right."""
    __tracebackhide__ = True
    try:
        assert_same_values(seen, expected, **options)
    except AssertionError as error:
        raise AssertionError(message) from error
    raise AssertionError(message) from None
