"""From a git URL, and from a release archive, to a plugin that works with its sources deleted.

Both hold the last commit, not the working tree. They are built for the CPU and unoptimised, for speed, unless
CF_TEST_INSTALL_OPTIONS gives other options for meson.
"""

import os
import re
import shutil
import zipfile

from workbench import SOURCE, Workbench, main

OPTIONS = os.environ.get("CF_TEST_INSTALL_OPTIONS", "-Dcuda=disabled -Dbuildtype=plain").split()
BUILD_PATIENCE = 1800
THREE_LINES = """import cudafilters, numpy, PIL.Image
image = numpy.asarray(PIL.Image.open("landscape.png").convert("RGB"))
PIL.Image.fromarray(cudafilters.dehaze(image)).save("clear.png")"""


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
        self.add_programs(programs)

    def add_programs(self, programs):
        folder = self.folder / "bin"
        folder.mkdir(exist_ok=True)
        for name, body in programs.items():
            (folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (folder / name).chmod(0o755)
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def compile_as_its_comment_says(self, sample):
        comment = (self.folder / sample).read_text().partition("*/")[0].replace("\\\n *", "")
        self.execute("sh", "-c", re.search(r"(?m)^ \*   ((nv)?cc .*)", comment)[1])

    def assert_installed_library_works(self, libraries):
        library = libraries / "libcudafilters.so.1"
        self.assertNotIn("libgst", self.execute("readelf", "--dynamic", library))
        (header,) = self.folder.glob("**/include/cudafilters/*.h")
        exported = re.findall(r" T (\w+)", self.execute("nm", "--dynamic", library))
        self.assertEqual(set(exported), set(re.findall(r"(?m)^\w.*?\b(cf_\w+) \(", header.read_text())))
        for language in ["c", "c++"]:
            self.execute("gcc", "-x", language, "-fsyntax-only", "-Wall", "-Wpedantic", "-Werror", header)
        if not shutil.which("nvcc"):
            return

        self.env |= {"PKG_CONFIG_PATH": str(libraries / "pkgconfig"), "LD_LIBRARY_PATH": str(libraries)}
        self.compile_as_its_comment_says("device-frame.c")
        if "-Dcuda=disabled" in OPTIONS:
            self.assertIn("built without CUDA", self.execute("./device-frame", "32", "18", status=1))
        else:
            self.assert_sample_dehazes_on_the_device("./device-frame")

    def set_up_with_nvcc(self, release, *options, status=0):
        """Returns what meson prints, with a stand-in for nvcc first on the path."""
        self.add_programs({"nvcc": f"echo 'Cuda compilation tools, release {release}, V{release}.0'"})
        bare = ["-Dtests=false", "-Dsamples=false", "-Dapp=disabled"]
        return self.execute("meson", "setup", "build", *bare, *options, cwd=self.clone, status=status)

    def test_an_old_nvcc_gives_the_cpu_backend_and_says_why(self):
        self.assertIn("version 11.8", self.set_up_with_nvcc("11.8", "-Dcuda-home=/absent", "-Dcuda=enabled", status=1))
        self.assertRegex(self.set_up_with_nvcc("11.8", "-Dcuda-home=/absent"), "CPU-only: .*bin/nvcc is version 11.8")

    def test_a_newer_nvcc_is_preferred(self):
        if not shutil.which("/usr/local/cuda/bin/nvcc"):
            self.skipTest("there is no CUDA toolkit in /usr/local/cuda")
        self.assertRegex(self.set_up_with_nvcc("11.5"), "CUDA backend *: yes")
        self.assertIn("/usr/local/cuda/bin/nvcc", (self.clone / "build/build.ninja").read_text())

    def test_the_package_for_cuda_memory_is_asked_for_from_1_24_on(self):
        package = "libgstreamer-plugins-bad1.0-dev"
        self.pretend_that_a_package_is_missing(package)
        self.env |= {"INSTALL_PACKAGES": "yes", "PKG_CONFIG_PATH": str(self.folder)}
        for version, is_wanted in [("1.22.0", False), ("1.24.2", True)]:
            (self.folder / "gstreamer-1.0.pc").write_text(f"Name: GStreamer\nDescription: -\nVersion: {version}\n")
            printed = self.execute(self.clone / "tools/install-packages.sh", "--build-depends")
            self.assertEqual(package in printed, is_wanted, printed)

    def test_cuda_memory_is_built_where_the_distribution_has_it(self):
        if not shutil.which("nvcc") or self.start("pkg-config", "--atleast-version=1.24", "gstreamer-1.0").wait():
            self.skipTest("CUDAMemory needs nvcc and GStreamer 1.24")
        printed = self.execute("meson", "setup", "build", "-Dtests=false", cwd=self.clone)
        self.assertRegex(printed, "CUDAMemory *: yes")

    def test_clone_with_the_demo(self):
        self.pretend_that_a_package_is_missing("ninja-build")
        self.env |= {"BUILD_DIR": "build", "INSTALL_PACKAGES": "yes", "MESON_OPTIONS": " ".join(self.options)}
        printed = self.build(self.clone / "samples/demo.sh")
        self.assertRegex(printed, r"(?s)missing packages: ninja-build\n.*apt-get install [^\n]* ninja-build\n")
        self.assert_dehazed(self.frames("demo-output/landscape-dehazed.png"))
        self.assertIn("Before and after: demo-output/landscape-before-after.png", printed)

        samples = ["appsrc-appsink.c", "cameras.c", "viewer.c"]
        for sample in [*samples, "device-frame.c"]:
            shutil.copy(self.clone / "samples" / sample, self.folder)
        self.install_and_delete(self.clone)
        self.execute(self.prefix / "bin/gst-dehaze", "landscape.png")
        self.assert_installed_plugin_dehazes()
        self.assert_dehazed(self.frames("landscape-dehazed.png"))
        for sample in samples:
            self.compile_as_its_comment_says(sample)
        self.assertIn("60 frames", self.execute("./appsrc-appsink"))
        self.assert_installed_library_works(self.prefix / "lib")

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

    def test_wheel_from_a_git_url(self):
        if self.env.get("INSTALL_PACKAGES") == "no" or not shutil.which("/usr/bin/python3"):
            self.skipTest("the build's own tools come from the network")
        options = [f"--config-settings=setup-args={option}" for option in OPTIONS]
        # Debian 12's pip passes on only the last of the options.
        self.build("/usr/bin/python3", "-m", "venv", "--upgrade-deps", "venv")
        url = f"git+{SOURCE.as_uri()}"
        self.build("venv/bin/pip", "wheel", "--no-deps", "--no-cache-dir", *options, url)
        (wheel,) = self.folder.glob("cudafilters-*.whl")
        self.assertEqual(
            {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()}, {"cudafilters"}
        )
        self.build("venv/bin/pip", "install", wheel, "pillow")
        (module,) = self.folder.glob("venv/**/cudafilters/_native*.so")
        self.assertNotRegex(self.execute("readelf", "--dynamic", module), "libgst|libcudafilters")
        self.assertTrue((module.parent / "py.typed").exists())
        self.execute("venv/bin/python", "-c", THREE_LINES)
        self.assert_dehazed(self.frames("clear.png"))

    def test_debian_package(self):
        if not all(map(shutil.which, ["dh", "lintian"])):
            self.skipTest("debhelper or lintian is missing")
        options = " ".join(option for option in OPTIONS if "buildtype" not in option)
        self.env |= {"INSTALL_PACKAGES": "no", "DEB_BUILD_OPTIONS": "noopt", "MESON_OPTIONS": options}
        self.build(self.clone / "debian/build.sh")
        (package,) = self.folder.glob("cudafilters_*.deb")
        packages = list(self.folder.glob("*.deb"))
        self.assertEqual(self.execute("git", "status", "--porcelain", "--ignored", cwd=self.clone), "")
        shutil.rmtree(self.clone)
        self.build("lintian", "--fail-on=error,warning", "--tag-display-limit=0", *packages)

        for each in packages:
            self.execute("dpkg-deb", "--extract", each, "unpacked")
        usr = self.folder / "unpacked/usr"
        (self.plugins,) = usr.glob("lib/*/gstreamer-1.0")
        self.assertTrue((usr / "share/man/man1/gst-dehaze.1.gz").exists())
        self.assert_installed_plugin_dehazes()
        self.assertTrue((usr / "include/cudafilters/cudafilters.h").exists())
        self.assertTrue((self.plugins.parent / "pkgconfig/cudafilters.pc").exists())
        del self.env["GST_PLUGIN_PATH"]
        self.env["LD_LIBRARY_PATH"] = str(self.plugins.parent)
        self.assertIn(package.name.split("_")[1], self.execute(usr / "bin/gst-dehaze", "--version"))
        self.execute(usr / "bin/gst-dehaze", "fog.mov")
        self.assert_dehazed(self.frames("fog-dehazed.mov"), at_least=5)


if __name__ == "__main__":
    main()
