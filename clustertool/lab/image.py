"""Node images, named by recipe and package list, and shared by every lab on the host."""

import json
import shutil
from collections.abc import Collection

from clustertool.images.host import Report, digest, locked, run
from clustertool.lab.podman import common_options, podman, remove
from clustertool.lab.repository import Repository

RECIPE_LABEL = "clustertool.recipe"
PACKAGES_LABEL = "clustertool.packages"
DPKG_OPTIONS = ("force-unsafe-io", "path-exclude=/usr/share/locale/*/*", "path-exclude=/usr/share/man/*/*.gz")


def ensure_image(repository: Repository, packages: Collection[str], lab_id: str, report: Report) -> str:
    """A new list is layered on the fullest cached image that has nothing beyond it."""
    recipe = repository.recipe
    # A site's own packages may hold secrets, so they are left for deploy to install.
    wanted = (recipe.packages | set(packages)) - (repository.site_packages() - recipe.packages)
    with locked(recipe.cache / "lock", report, "another lab's download or image"):
        cached = _cached_images(recipe.fingerprint)
        if not any(contents <= wanted for contents in cached):
            report(f"Building the {recipe.os} image (once; it is cached)")
            cached[recipe.packages] = _layer(repository, _bootstrap(repository), recipe.packages, lab_id)
        if wanted not in cached:
            parent = max((contents for contents in cached if contents <= wanted), key=len)
            report(f"Adding to the {recipe.os} image: {' '.join(sorted(wanted - parent))}")
            cached[wanted] = _layer(repository, cached[parent], wanted, lab_id)
    return cached[wanted]


def _cached_images(fingerprint: str) -> dict[frozenset[str], str]:
    listed = json.loads(podman("images", "--format=json", f"--filter=label={RECIPE_LABEL}={fingerprint}"))
    return {frozenset(image["Labels"][PACKAGES_LABEL].split(",")): image["Id"] for image in listed}


def _bootstrap(repository: Repository) -> str:
    """Debian's essential packages and apt."""
    recipe = repository.recipe
    name = f"localhost/clustertool-lab/{recipe.os}:bootstrap"
    if podman("images", "--quiet", name).strip():
        return name
    work = recipe.cache / "bootstrap"
    # Its mounts were made in a private namespace, so an interrupted build has left only files.
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    (work / "pool").symlink_to(recipe.pool)
    shutil.copy(repository.folder / "Packages", work)
    (work / "site").symlink_to(repository.site_index.parent)
    run(
        *("unshare", "--mount", "--net", "--propagation=private"),
        *("mmdebstrap", "--mode=root", "--variant=apt"),
        *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
        '--aptopt=APT::Sandbox::User "root"',
        '--customize-hook=rm -f "$1/etc/hostname" && : >"$1/etc/resolv.conf"',
        *("", work / "root.tar", f"deb [trusted=yes] {work.as_uri().replace('file:', 'copy:', 1)} ./"),
        env={"TMPDIR": str(work)},
    )
    podman("import", "--quiet", work / "root.tar", name)
    shutil.rmtree(work)
    return name


def _layer(repository: Repository, parent: str, packages: frozenset[str], lab_id: str) -> str:
    recipe = repository.recipe
    names = sorted(packages)
    image = f"localhost/clustertool-lab/{recipe.os}:{digest(recipe.fingerprint, *names)}"
    builder = f"clustertool-{lab_id}.build"
    try:
        podman(
            *("run", "--replace", f"--name={builder}", "--network=none", "--hostname=localhost"),
            *common_options(lab_id),
            *repository.volumes,
            f"--volume={recipe.folder}:/.lab/recipe:ro",
            *(parent, "/bin/sh", "/.lab/recipe/install.sh", *names),
        )
        podman(
            *("commit", "--quiet", f"--change=LABEL {RECIPE_LABEL}={recipe.fingerprint}"),
            *(f"--change=LABEL {PACKAGES_LABEL}={','.join(names)}", builder, image),
        )
    finally:
        remove(builder)
    return image
