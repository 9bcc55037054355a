"""The APK and the AAR, as Android's own tools and readelf see them."""

import io
import re
import struct
from zipfile import ZIP_STORED, ZipFile

import pytest
from android_app import AAR, ABIS, APK, LIBRARY, build_packages, from_apk, output_of
from requirements import ROOT

pytestmark = pytest.mark.xdist_group("android")

PAGE = 16384
# Each is in the public LIBC block of Bionic's libc.map.txt or libdl.map.txt, by API level 21.
# This is apart from the build's own list on purpose: look a name up there before adding it.
IN_BIONIC = {
    *("__errno", "getauxval", "raise", "sched_yield", "open", "close", "pread64"),
    *("calloc", "free", "posix_memalign", "memcpy", "memmove", "memset", "strlen"),
    *("setenv", "dlopen", "dlsym", "dlerror"),
    *(f"pthread_{name}" for name in ("create", "join")),
    *(f"pthread_cond_{name}" for name in ("init", "destroy", "wait", "broadcast")),
    *(f"pthread_mutex_{name}" for name in ("init", "destroy", "lock", "unlock")),
}
MACHINES = {"arm64-v8a": "AArch64", "armeabi-v7a": "ARM", "x86_64": "X86-64"}


@pytest.fixture(scope="module", autouse=True)
def packages():
    build_packages()


@pytest.fixture(params=ABIS)
def library(request, tmp_path):
    path = tmp_path / request.param
    path.write_bytes(from_apk(f"lib/{request.param}/{LIBRARY}"))
    return path


def symbols(library, kind):
    return set(output_of("llvm-nm-19", "--dynamic", "--format=just-symbols", kind, library).split())


def test_apksigner_verifies_the_apk():
    assert "v2): true" in output_of("apksigner", "verify", "--verbose", APK)


def test_the_manifest_names_the_launcher_and_three_abis_and_no_permission():
    facts = output_of("aapt2", "dump", "badging", APK)
    assert "package: name='org.picoinfer.sample'" in facts
    assert "launchable-activity: name='org.picoinfer.sample.MainActivity'" in facts
    assert "native-code: 'arm64-v8a' 'armeabi-v7a' 'x86_64'" in facts
    assert "sdkVersion:'24'" in facts
    assert "uses-permission" not in facts


def test_the_dex_verifies_and_has_every_class(tmp_path):
    (tmp_path / "classes.dex").write_bytes(from_apk("classes.dex"))
    listing = output_of("dexdump", tmp_path / "classes.dex")
    classes = set(re.findall(r"Class descriptor +: 'L\S+/(\w+);'", listing))
    sources = (ROOT / "android").glob("*/src/main/java/**/*.java")
    assert classes == {path.stem for path in sources}


def test_what_android_maps_is_stored_at_a_page_boundary():
    data = APK.read_bytes()
    with ZipFile(APK) as apk:
        mapped = [
            entry for entry in apk.infolist() if entry.filename.endswith((".so", ".pinf", ".arsc"))
        ]
    assert len(mapped) == 7
    for entry in mapped:
        name_bytes, extra_bytes = struct.unpack_from("<HH", data, entry.header_offset + 26)
        start = entry.header_offset + 30 + name_bytes + extra_bytes
        assert entry.compress_type == ZIP_STORED, entry.filename
        assert start % (4 if entry.filename.endswith(".arsc") else PAGE) == 0, entry.filename


def test_segments_suit_16_kb_pages(library):
    listing = output_of("llvm-readelf-19", "--file-header", "--segments", library)
    assert re.search(rf"Machine:.* {MACHINES[library.name]}\n", listing)
    rows = [line.split() for line in listing.splitlines()]
    loads = [row for row in rows if row[:1] == ["LOAD"]]
    assert loads
    for _, offset, address, *_, alignment in loads:
        assert int(alignment, 16) == PAGE
        assert (int(address, 16) - int(offset, 16)) % PAGE == 0
    [relro] = [row for row in rows if row[:1] == ["GNU_RELRO"]]
    assert (int(relro[2], 16) + int(relro[5], 16)) % PAGE == 0
    assert [row[6] for row in rows if row[:1] == ["GNU_STACK"]] == ["RW"]


def test_a_library_imports_only_what_androids_libc_has(library):
    dynamic = output_of("llvm-readelf-19", "--dynamic", library)
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libdl.so", "libc.so"]
    assert "TEXTREL" not in dynamic
    assert {"pthread_create"} <= symbols(library, "--undefined-only") <= IN_BIONIC


def test_a_library_exports_exactly_the_native_methods(library):
    expected = {
        f"Java_org_picoinfer_{path.stem}_{name}"
        for path in ROOT.glob("android/library/src/main/java/org/picoinfer/Native*.java")
        for name in re.findall(r"static native \S+ (\w+)", path.read_text())
    }
    assert symbols(library, "--defined-only") == expected


def test_the_aar_has_the_api_and_the_apks_libraries():
    with ZipFile(AAR) as aar:
        assert b'package="org.picoinfer"' in aar.read("AndroidManifest.xml")
        assert b"org.picoinfer.Native" in aar.read("proguard.txt")
        classes = ZipFile(io.BytesIO(aar.read("classes.jar"))).namelist()
        for abi in ABIS:
            assert aar.read(f"jni/{abi}/{LIBRARY}") == from_apk(f"lib/{abi}/{LIBRARY}")
    assert "org/picoinfer/Model.class" in classes
    assert not any("sample" in name for name in classes)
