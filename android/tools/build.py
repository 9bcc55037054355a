"""Build picoinfer.aar and the signed sample app in build/android, from Debian's tools."""

import shutil
import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from assets import write_assets
from native import ABIS, LIBRARY, MIN_SDK, build_library
from programs import ANDROID, JARS, ROOT, BuildError, find_file, run

OUTPUT = ROOT / "build/android"
AAR = OUTPUT / "picoinfer.aar"
APK = OUTPUT / "picoinfer-sample.apk"

_STAGE = OUTPUT / "stage"
_TARGET_SDK = 35
_PAGE_BYTES = 16384
_NAMESPACE = "http://schemas.android.com/apk/res/android"
_FRAMEWORK_RESOURCES = Path("/usr/share/android-framework-res/framework-res.apk")
_KEYSTORE = OUTPUT / "debug.keystore"
_DEBUG_PASSWORD = "android"


def build() -> None:
    shutil.rmtree(_STAGE, ignore_errors=True)
    _STAGE.mkdir(parents=True)
    library_jar = _compile_java("library", [])
    app_jar = _compile_java("app", [library_jar])
    libraries = {}
    for abi in ABIS:
        print(f"Building the library for {abi.name}", flush=True)
        libraries[f"{abi.name}/{LIBRARY}"] = build_library(abi, OUTPUT)
    _pack_library(library_jar, libraries)

    unaligned = _link_resources()
    code = {f"lib/{name}": path for name, path in libraries.items()}
    # Stored, so that Android maps them from the APK.
    _add_files(unaligned, {"classes.dex": _dex([library_jar, app_jar]), **code}, ZIP_STORED)
    _add_assets(unaligned)
    _align_and_sign(unaligned)
    for path in (AAR, APK):
        print(f"{path.relative_to(ROOT)}: {path.stat().st_size:,} bytes")


def _compile_java(module: str, dependencies: Sequence[Path]) -> Path:
    classes, jar = _STAGE / module, _STAGE / f"{module}.jar"
    classes.mkdir()
    sources = sorted((ANDROID / module / "src/main/java").rglob("*.java"))
    # dx takes Java 8 without lambdas.
    language = ("-source", 8, "-target", 8, "-Xlint:all,-options", "-Werror")
    paths = ["-bootclasspath", find_file(JARS / "android.jar")]
    paths += ["-classpath", ":".join(map(str, [classes, *dependencies]))]
    run("javac", "-J-XX:TieredStopAtLevel=1", *language, *paths, "-d", classes, *sources)
    members = {path.relative_to(classes).as_posix(): path for path in classes.rglob("*.class")}
    _add_files(jar, members, ZIP_DEFLATED)
    return jar


def _write_manifest(module: str, package: str) -> Path:
    ElementTree.register_namespace("android", _NAMESPACE)
    manifest = ElementTree.parse(ANDROID / module / "src/main/AndroidManifest.xml")
    manifest.getroot().set("package", package)
    levels = {
        f"{{{_NAMESPACE}}}minSdkVersion": str(MIN_SDK),
        f"{{{_NAMESPACE}}}targetSdkVersion": str(_TARGET_SDK),
    }
    manifest.getroot().insert(0, ElementTree.Element("uses-sdk", levels))
    path = _STAGE / f"{module}-manifest.xml"
    manifest.write(path, encoding="utf-8", xml_declaration=True)
    return path


def _pack_library(jar: Path, libraries: Mapping[str, Path]) -> None:
    no_resources = _STAGE / "R.txt"
    no_resources.touch()
    members = {
        "AndroidManifest.xml": _write_manifest("library", "org.picoinfer"),
        "classes.jar": jar,
        "R.txt": no_resources,
        "proguard.txt": ANDROID / "library/consumer-rules.pro",
        "LICENSE": ROOT / "LICENSE",
        **{f"jni/{name}": path for name, path in libraries.items()},
    }
    AAR.unlink(missing_ok=True)
    _add_files(AAR, members, ZIP_DEFLATED)


def _link_resources() -> Path:
    resources, apk = _STAGE / "resources.zip", _STAGE / "unaligned.apk"
    run("aapt2", "compile", "--dir", ANDROID / "app/src/main/res", "-o", resources)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    manifest = ("--manifest", _write_manifest("app", "org.picoinfer.sample"))
    versions = ("--version-code", 1, "--version-name", version)
    content = ("-I", find_file(_FRAMEWORK_RESOURCES), resources)
    run("aapt2", "link", *manifest, "--warn-manifest-validation", *versions, "-o", apk, *content)
    return apk


def _add_assets(apk: Path) -> None:
    write_assets(_STAGE / "assets")
    for path in sorted((_STAGE / "assets").rglob("*.*")):
        compression = ZIP_STORED if path.suffix == ".pinf" else ZIP_DEFLATED
        _add_files(apk, {path.relative_to(_STAGE).as_posix(): path}, compression)


def _dex(jars: Sequence[Path]) -> Path:
    dex = _STAGE / "classes.dex"
    dx = ("-classpath", find_file(JARS / "dx.jar"), "com.android.dx.command.Main")
    run("java", *dx, "--dex", f"--min-sdk-version={MIN_SDK}", f"--output={dex}", *jars)
    return dex


def _align_and_sign(unaligned: Path) -> None:
    aligned = _STAGE / "aligned.apk"
    run("zipalign", "-f", _PAGE_BYTES, unaligned, aligned)
    # The key is kept, since Android refuses an update that another key signed.
    if not _KEYSTORE.exists():
        key = ("-alias", "debug", "-keyalg", "RSA", "-keysize", 2048, "-validity", 10000)
        store = ("-keystore", _KEYSTORE, "-storepass", _DEBUG_PASSWORD)
        run("keytool", "-genkeypair", *key, *store, "-dname", "CN=Android Debug")
    signer = ("--ks", _KEYSTORE, "--ks-pass", f"pass:{_DEBUG_PASSWORD}")
    schemes = ("--v1-signing-enabled", "false", "--v4-signing-enabled", "false")
    run("apksigner", "sign", *signer, *schemes, "--out", APK, aligned)


def _add_files(archive: Path, members: Mapping[str, Path], compression: int) -> None:
    with ZipFile(archive, "a", compression, strict_timestamps=False) as opened:
        for name, path in sorted(members.items()):
            opened.write(path, name)


if __name__ == "__main__":
    try:
        build()
    except BuildError as error:
        sys.exit(str(error))
