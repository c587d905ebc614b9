"""Third-party modules, against the real kernel and the real DKMS."""

import pytest

from tests.support.images import make_deb

pytestmark = pytest.mark.slow

SOURCE = '#include <linux/module.h>\nMODULE_LICENSE("GPL");\nMODULE_DESCRIPTION("test");\n'
DKMS_CONF = """\
PACKAGE_NAME=fabric
PACKAGE_VERSION=1
BUILT_MODULE_NAME[0]=fabric
DEST_MODULE_LOCATION[0]=/updates
AUTOINSTALL=yes
"""
# One of the kernel's own modules, marked as built for the version given.
PREBUILT = """\
#!/usr/bin/python3
import lzma, os
(version,) = os.listdir("/lib/modules")
with lzma.open(f"/lib/modules/{version}/kernel/drivers/net/dummy.ko.xz") as file:
    module = file.read().replace(f"vermagic={version}".encode(), f"vermagic={%s}".encode())
os.makedirs(f"/lib/modules/{version}/updates")
with open(f"/lib/modules/{version}/updates/vendor.ko", "wb") as file:
    file.write(module)
"""


def offer_dkms_package(workshop, source=SOURCE, settings=""):
    files = {"dkms.conf": DKMS_CONF + settings, "Makefile": "obj-m := fabric.o\n", "fabric.c": source}
    (workshop.directory / "packages").mkdir()
    make_deb(
        *(workshop.directory / "packages", "fabric-dkms", "1"),
        files={f"usr/src/fabric-1/{name}": text for name, text in files.items()},
        postinst="/usr/lib/dkms/common.postinst fabric 1",
        depends="dkms",
    )
    workshop.add("images: {compute: {packages: [fabric-dkms]}}")


def test_a_dkms_module_is_built_for_the_images_kernel_and_its_key_is_gone(workshop):
    offer_dkms_package(workshop)
    workshop.build()
    kernel = workshop.listing()[0]["kernel"]
    assert workshop.inside(f"modinfo -k {kernel} -F vermagic fabric").split()[0] == kernel
    assert workshop.inside("ls /var/lib/dkms").split() == ["fabric"]


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ({"source": SOURCE + "#error needs another kernel\n"}, "#error needs another kernel"),
        # DKMS itself passes over this one in silence.
        ({"settings": 'BUILD_EXCLUSIVE_KERNEL="^4\\."\n'}, "fabric-1 does not build for the image's kernel"),
    ],
)
def test_a_dkms_module_that_does_not_fit_fails_the_build(workshop, fault, shown):
    offer_dkms_package(workshop, **fault)
    assert shown in workshop.build(status=1).stderr
    assert workshop.listing() == []


def test_a_prebuilt_module_must_be_for_the_images_kernel(workshop):
    workshop.add("images: {compute: {modules: [vendor]}}")
    assert "there is no module vendor for the image's kernel" in workshop.build(status=1).stderr
    workshop.write("images/compute/setup.sh", PREBUILT % "'5' + version[1:]")
    assert "updates/vendor.ko was built for 5." in workshop.build(status=1).stderr
    workshop.write("images/compute/setup.sh", PREBUILT % "version")
    workshop.build()
