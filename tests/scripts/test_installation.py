"""From a git URL, and from a release archive, to a plugin that works with its sources deleted.

Both hold the last commit, not the working tree. They are built for the CPU and unoptimised, for speed, unless
CF_TEST_INSTALL_OPTIONS gives other options for meson.
"""

import os
import re
import shutil

from workbench import SOURCE, Workbench, main

OPTIONS = os.environ.get("CF_TEST_INSTALL_OPTIONS", "-Dcuda=disabled -Dbuildtype=plain").split()
BUILD_PATIENCE = 1800


class Installation(Workbench):
    def setUp(self):
        super().setUp()
        if not (SOURCE / ".git").exists():
            self.skipTest("the sources are not a git repository")
        self.clone = self.folder / "my clone"
        self.prefix = self.folder / "prefix"
        self.plugins = self.prefix / "lib/gstreamer-1.0"
        self.options = [*OPTIONS, f"--prefix={self.prefix}", "--libdir=lib"]
        del self.env["GST_PLUGIN_PATH"]
        self.env["GST_REGISTRY"] = str(self.folder / "registry.bin")
        self.execute("git", "clone", "--depth=1", SOURCE.as_uri(), self.clone)

    def build(self, *command, cwd=None):
        return self.finish(self.start(*command, cwd=cwd), patience=BUILD_PATIENCE)

    def install_and_delete(self, tree):
        self.build("meson", "install", "--no-rebuild", "-C", tree / "build")
        shutil.rmtree(tree)

    def assert_installed_plugin_dehazes(self):
        self.env["GST_PLUGIN_PATH"] = str(self.plugins)
        self.assertIn(str(self.plugins), self.execute("gst-inspect-1.0", "cudadehaze"))
        self.make_jpeg_clip(5)
        self.launch("filesrc location=fog.mov ! decodebin ! cudadehaze ! jpegenc ! qtmux ! filesink location=clear.mov")
        self.assert_dehazed(self.frames("clear.mov"), at_least=5)

    def pretend_that_a_package_is_missing(self, package):
        """Also keeps the test from installing anything."""
        programs = {
            "dpkg-query": f'case "$*" in *{package}) exit 1;; *) echo install ok installed;; esac',
            "apt-get": 'echo "apt-get $*"',
            "sudo": 'exec "$@"',
        }
        folder = self.folder / "bin"
        folder.mkdir()
        for name, body in programs.items():
            (folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (folder / name).chmod(0o755)
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def compile_as_its_comment_says(self, sample):
        comment = (self.folder / sample).read_text().partition("*/")[0].replace("\\\n *", "")
        self.execute("sh", "-c", re.search(r"(?m)^ \*   (cc .*)", comment)[1])

    def test_clone_with_the_demo(self):
        self.pretend_that_a_package_is_missing("ninja-build")
        self.env |= {"BUILD_DIR": "build", "INSTALL_PACKAGES": "yes", "MESON_OPTIONS": " ".join(self.options)}
        printed = self.build(self.clone / "samples/demo.sh")
        self.assertRegex(printed, r"(?s)missing packages: ninja-build\n.*apt-get install [^\n]* ninja-build\n")
        self.assert_dehazed(self.frames("demo-output/landscape-dehazed.png"))
        self.assertIn("Before and after: demo-output/landscape-before-after.png", printed)

        samples = ["appsrc-appsink.c", "cameras.c", "viewer.c"]
        for sample in samples:
            shutil.copy(self.clone / "samples" / sample, self.folder)
        self.install_and_delete(self.clone)
        self.execute(self.prefix / "bin/gst-dehaze", "landscape.png")
        self.assert_installed_plugin_dehazes()
        self.assert_dehazed(self.frames("landscape-dehazed.png"))
        for sample in samples:
            self.compile_as_its_comment_says(sample)
        self.assertIn("60 frames", self.execute("./appsrc-appsink"))

    def test_archive_with_static_linking(self):
        self.build("meson", "setup", "build", *self.options, "-Dtests=false", cwd=self.clone)
        self.build("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=self.clone)
        self.execute("tar", "xf", *self.clone.glob("build/meson-dist/*.tar.gz"))
        shutil.rmtree(self.clone)

        (tree,) = self.folder.glob("cudafilters-*")
        only_the_plugin = ["-Dtests=false", "-Dsamples=false", "-Dapp=disabled"]
        self.build("meson", "setup", "build", *self.options, *only_the_plugin, "-Ddefault_library=both", cwd=tree)
        self.build("meson", "compile", "-C", "build", cwd=tree)
        self.install_and_delete(tree)
        self.assert_installed_plugin_dehazes()

        (self.plugins / "libgstcudafilters.so").unlink()
        self.env["PKG_CONFIG_PATH"] = f"{self.plugins}/pkgconfig:{self.env.get('PKG_CONFIG_PATH', '')}"
        # Some builds of pkg-config guess the prefix from the folder, which for a plugin is one deeper.
        flags = self.execute(
            "pkg-config", "--dont-define-prefix", "--cflags", "--libs", "--static", "gstcudafilters"
        ).split()
        self.execute("cc", SOURCE / "tests/scripts/static-application.c", "-o", "application", *flags)
        self.execute("./application")
        self.assert_dehazed(self.frames("dehazed.png"))

    def test_debian_package(self):
        if not all(map(shutil.which, ["dh", "lintian"])):
            self.skipTest("debhelper or lintian is missing")
        options = " ".join(option for option in OPTIONS if "buildtype" not in option)
        self.env |= {"INSTALL_PACKAGES": "no", "DEB_BUILD_OPTIONS": "noopt", "MESON_OPTIONS": options}
        self.build(self.clone / "debian/build.sh")
        (package,) = self.folder.glob("cudafilters_*.deb")
        self.assertEqual(self.execute("git", "status", "--porcelain", "--ignored", cwd=self.clone), "")
        shutil.rmtree(self.clone)
        self.build("lintian", "--fail-on=error,warning", "--tag-display-limit=0", package)

        self.execute("dpkg-deb", "--extract", package, "unpacked")
        usr = self.folder / "unpacked/usr"
        (self.plugins,) = usr.glob("lib/*/gstreamer-1.0")
        self.assertTrue((usr / "share/man/man1/gst-dehaze.1.gz").exists())
        self.assert_installed_plugin_dehazes()
        del self.env["GST_PLUGIN_PATH"]
        self.assertIn(package.name.split("_")[1], self.execute(usr / "bin/gst-dehaze", "--version"))
        self.execute(usr / "bin/gst-dehaze", "fog.mov")
        self.assert_dehazed(self.frames("fog-dehazed.mov"), at_least=5)


if __name__ == "__main__":
    main()
