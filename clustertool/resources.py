"""Where the roles, playbooks, image recipes and examples lie."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent

IMAGES = _ROOT / "images"
INVENTORIES = _ROOT / "inventories"
PLAYBOOKS = _ROOT / "playbooks"
ROLES = _ROOT / "roles"
