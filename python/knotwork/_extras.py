"""Optional packages, and the extras that install them."""

from importlib.util import find_spec


def require(package: str, user: str) -> None:
    """Raise unless ``package``, which has an extra of the same name, is installed."""
    if find_spec(package) is None:
        raise ModuleNotFoundError(
            f"{user} needs {package}; install it with: pip install 'knotwork[{package}]'",
            name=package,
        )
