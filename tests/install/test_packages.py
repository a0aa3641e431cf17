"""scripts/package. The packages are unpacked, never installed."""

import os
import re
from pathlib import Path

from moved_install import HERE, Case


class Packages(Case):
    def test_both(self) -> None:
        tarball, package = self.shell('PREFIX=$P "$1" out', HERE.parents[1] / "scripts/package").splitlines()
        self.shell('tar -xf "$1"; dpkg-deb --raw-extract "$2" root', tarball, package)
        root = self.scratch / "root"

        self.shell('tern-*/bin/mpicc "$1" -o from_tarball; root/usr/bin/mpicc.tern "$1" -o from_deb',
                   HERE / "project/ranks.c")
        self.runs_on(next(self.scratch.glob("tern-*")), "./from_tarball")
        self.runs_on(next(root.glob("usr/lib/*/tern")), "./from_deb")
        self.assertRegex((root / "DEBIAN/control").read_text(), r"Depends: libc6 \(>= .*libhwloc15")
        self.assertEqual([path for path in root.rglob("*") if not path.exists()], [])

        # With echo in place of update-alternatives, the scripts show what they would do.
        (self.scratch / "update-alternatives").symlink_to("/bin/echo")
        joined, left = (self.shell('PATH=$PWD root/DEBIAN/$1 "$2"', *step)
                        for step in (("postinst", "configure"), ("prerm", "remove")))
        links = re.findall(r"--(?:install|slave) /(\S+) \S+ /(\S+)", joined)
        self.assertIn(("usr/bin/mpiexec", "usr/bin/mpiexec.tern"), links)
        for shared_name, ours in links:
            self.assertTrue((root / ours).exists(), ours)
            self.assertNotIn(Path(shared_name).name, os.listdir((root / shared_name).parent))
        self.assertEqual(re.findall(r"--install \S+ (\S+ \S+)", joined), re.findall("--remove (.*)", left))

    def test_names_what_rhel_8_lacks(self) -> None:
        check = HERE.parents[1] / "packaging/portable/check"
        (self.scratch / "versions").write_text("GLIBC_2.9 { old; }; GLIBC_2.28 { last; }; GLIBC_2.29 { newer; };"
                                               "GLIBCXX_3.4.26 { cxx; };")
        self.shell("""
            library() { echo "$1" | cc -shared -fPIC -nostdlib -xc - -xnone "${@:2}"; }
            library 'int old, last, newer, cxx;' -o libm.so.6 -Wl,--version-script=versions
            library 'int other;' -o libother.so
            mkdir good bad
            library 'extern int old, last; int f() { return old + last; }' libm.so.6 -o good/a -Wl,-rpath,'$ORIGIN'
            library 'extern int newer, cxx, other; int f() { return newer + cxx + other; }' libm.so.6 libother.so \\
                -o bad/a -Wl,-rpath,/opt""")
        self.assertEqual(self.shell('"$1" good', check), "")
        self.assertCountEqual(self.shell('if "$1" bad; then exit 1; fi', check).splitlines(),
                              ["a needs the library libother.so", "a looks for libraries in /opt",
                               "a needs GLIBC_2.29 for newer", "a needs GLIBCXX_3.4.26 for cxx"])
