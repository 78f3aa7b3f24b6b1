//! The right answers for other projects' binaries, and LLVM's verdict on the bundles that we write.

#[path = "files/io_counter.rs"]
mod io_counter;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyroc_code_object::{
    ArgKind, BundleFormat, BundleWriter, CodeObject, Compression, Container, Entry, Error, Payload,
    TargetId,
};
use anyroc_test_support::{Need, Trial, case, downloads, succeed_within, workspace};
use io_counter::bytes_read;

const SYSTEM: &str = "usr/lib/x86_64-linux-gnu";
const DEBIAN_12_TARGETS: [&str; 7] = [
    "gfx1030",
    "gfx803",
    "gfx900:xnack-",
    "gfx906:xnack-",
    "gfx908:xnack-",
    "gfx90a:xnack+",
    "gfx90a:xnack-",
];

fn main() -> ExitCode {
    let rocblas0 = format!("librocblas0/{SYSTEM}/rocblas/2.47.0/library");
    anyroc_test_support::run(vec![
        on_file(
            &format!("librocrand1/{SYSTEM}/librocrand.so.1.1"),
            &[],
            rocrand,
        ),
        on_file(
            &format!("librocsparse0/{SYSTEM}/librocsparse.so.0.1"),
            &[Need::long_run()],
            rocsparse,
        ),
        on_file(
            &format!("{rocblas0}/TensileLibrary_gfx900.co"),
            &[],
            tensile,
        ),
        on_file(
            &format!("{rocblas0}/Kernels.so-000-gfx900.hsaco"),
            &[],
            |path| assert_eq!(census(path), rows(&["gfx900"], 4, &[1542])),
        ),
        on_file(
            &format!("librocblas4/{SYSTEM}/rocblas"),
            &[Need::long_run()],
            rocblas4,
        ),
        on_file("jax-rocm60-plugin/_linalg.so", &[], jax_linalg),
        on_file("jax-rocm7-plugin/_solver.so", &[], jax_solver),
        on_file("jax-rocm10-plugin/_solver.so", &[], jax_solver),
        on_file("jax-rocm60-plugin/_rnn.so", &[], has_no_device_code),
        on_file("jax-rocm7-plugin/_rnn.so", &[], has_no_device_code),
        on_file("jax-rocm10-plugin/_rnn.so", &[], has_no_device_code),
        on_installed("libhsa-runtime64.so.1.5.0", hsa_runtime),
        on_installed("libamdhip64.so.5", has_no_device_code),
        case(
            "clang_15_unbundles_plain",
            &[Need::tool("clang-offload-bundler-15")],
            || unbundle(15, None),
        ),
        case(
            "clang_19_unbundles_plain",
            &[Need::tool("clang-offload-bundler-19")],
            || unbundle(19, None),
        ),
        case(
            "clang_19_unbundles_zlib",
            &[Need::tool("clang-offload-bundler-19")],
            || unbundle(19, Some(Compression::Zlib)),
        ),
        case(
            "clang_19_unbundles_zstd",
            &[Need::tool("clang-offload-bundler-19")],
            || unbundle(19, Some(Compression::Zstd)),
        ),
    ])
}

fn on_file(file: &str, needs: &[Need], body: fn(&Path)) -> Trial {
    let path = downloads().join("files").join(file);
    case(
        file.replace(&format!("/{SYSTEM}"), ""),
        &[needs, &[Need::file(file)]].concat(),
        move || body(&path),
    )
}

fn on_installed(library: &str, body: fn(&Path)) -> Trial {
    let path = Path::new("/").join(SYSTEM).join(library);
    case(
        library,
        &[Need::new("files", library, path.exists())],
        move || body(&path),
    )
}

fn id(text: &str) -> TargetId {
    text.parse().unwrap()
}

/// Kernels in each object, by target and version.
type Census = BTreeMap<(String, u32), Vec<usize>>;

fn census(path: &Path) -> Census {
    let mut census = Census::new();
    for bundle in Container::open(path).unwrap().bundles() {
        for entry in bundle
            .unwrap()
            .entries()
            .iter()
            .filter(|entry| entry.payload().unwrap() != Payload::Other)
        {
            let object = entry.load().unwrap();
            assert!(
                object
                    .kernels()
                    .iter()
                    .all(|kernel| kernel.descriptor().is_some())
            );
            census
                .entry((object.target().to_string(), object.version()))
                .or_default()
                .push(object.kernels().len());
        }
    }
    census
}

fn rows(targets: &[&str], version: u32, kernels: &[usize]) -> Census {
    targets
        .iter()
        .map(|target| ((target.to_string(), version), kernels.to_vec()))
        .collect()
}

/// Selects for gfx1030, reading little more than what is selected.
fn select_frugally(path: &Path) -> Vec<CodeObject> {
    let before = bytes_read();
    let container = Container::open(path).unwrap();
    let entries = container.find(&id("gfx1030"), 4).unwrap();
    let tables = bytes_read() - before;
    assert!(
        tables < (16 << 10) * (1 + entries.len()),
        "{tables} bytes read"
    );
    entries
        .iter()
        .map(Entry::load)
        .map(Result::unwrap)
        .collect()
}

fn rocrand(path: &Path) {
    assert_eq!(census(path), rows(&DEBIAN_12_TARGETS, 4, &[80]));
    let kernels = select_frugally(path).remove(0).kernels().to_vec();
    assert!(
        kernels
            .iter()
            .all(|kernel| kernel.demangled().contains("rocrand"))
            && kernels
                .iter()
                .any(|kernel| kernel.demangled().contains("::"))
    );

    let container = Container::open(path).unwrap();
    let flags = |device| {
        container
            .select(&id(device), 4)
            .map(|objects| objects[0].header().flags())
    };
    assert_eq!(flags("gfx90a:sramecc+:xnack+").unwrap(), 0x73f);
    assert_eq!(flags("gfx90a:sramecc+:xnack-").unwrap(), 0x63f);
    assert!(
        flags("gfx906:sramecc+:xnack+")
            .unwrap_err()
            .to_string()
            .contains("needs xnack off")
    );
    let message = flags("gfx902:xnack+").unwrap_err().to_string();
    assert!(
        DEBIAN_12_TARGETS
            .iter()
            .chain(&["--offload-arch=gfx902"])
            .all(|text| message.contains(text)),
        "{message}"
    );
}

fn rocsparse(path: &Path) {
    let totals: Vec<_> = census(path)
        .into_iter()
        .map(|((target, version), kernels)| (target, version, kernels.len(), kernels.iter().sum()))
        .collect();
    assert_eq!(
        totals,
        DEBIAN_12_TARGETS.map(|target| (target.to_owned(), 4, 111, 12_591))
    );
    let objects = select_frugally(path);
    let names: HashSet<_> = objects
        .iter()
        .flat_map(CodeObject::kernels)
        .map(|kernel| kernel.name())
        .collect();
    assert_eq!(names.len(), 11_431);
}

fn tensile(path: &Path) {
    let object = Container::open(path)
        .unwrap()
        .select(&id("gfx900:xnack-"), 4)
        .unwrap()
        .remove(0);
    assert_eq!(
        (object.target(), object.version(), object.kernels().len()),
        (&id("gfx900"), 4, 2239)
    );
    let sgemm = object
        .kernels()
        .iter()
        .find(|kernel| kernel.name().starts_with("Cijk_Ailk_Bljk_SB_MT"))
        .unwrap();
    let a = sgemm
        .args()
        .iter()
        .find(|arg| arg.name() == Some("A"))
        .unwrap();
    assert_eq!((a.kind(), a.size()), (ArgKind::GlobalBuffer, 8));
    assert!(sgemm.descriptor().unwrap().kernarg_size == 0 && sgemm.kernarg_size() > a.offset());
}

fn rocblas4(folder: &Path) {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let files = entries(folder.into()).flat_map(|version| entries(version.join("library")));
    let is_gfx900_code = |path: &PathBuf| {
        path.to_string_lossy().contains("gfx900")
            && path
                .extension()
                .is_some_and(|end| end == "co" || end == "hsaco")
    };
    let kernels: Vec<usize> = files
        .filter(is_gfx900_code)
        .flat_map(|path| census(&path).into_values().flatten())
        .collect();
    assert_eq!((kernels.len(), kernels.iter().sum()), (95, 3435));
}

fn jax_linalg(path: &Path) {
    let targets = [
        "gfx900", "gfx906", "gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx1030", "gfx1100",
        "gfx1200", "gfx1201",
    ];
    assert_eq!(census(path), rows(&targets, 5, &[3]));
}

fn jax_solver(path: &Path) {
    let census = census(path);
    assert_eq!(census.len(), 27);
    assert!(
        census
            .iter()
            .all(|((_, version), kernels)| *version == 6 && kernels == &[12, 1]),
        "{census:?}"
    );
    let container = Container::open(path).unwrap();
    let formats: Vec<_> = container
        .bundles()
        .map(|bundle| bundle.unwrap().format())
        .collect();
    assert!(
        matches!(formats[..], [BundleFormat::Compressed { version: 3, method: Compression::Zstd, .. }, second] if second == formats[0])
    );
    assert_eq!(
        container
            .select(&id("gfx942:sramecc+:xnack-"), 6)
            .unwrap()
            .len(),
        2
    );
}

fn hsa_runtime(path: &Path) {
    let (v1, v4): (Census, Census) = census(path)
        .into_iter()
        .partition(|((_, version), _)| *version == 1);
    assert_eq!(v1, rows(&["gfx700", "gfx802", "gfx900:xnack-"], 1, &[0]));
    assert_eq!(v4.len(), 26);
    assert!(
        v4.iter()
            .all(|((_, version), kernels)| *version == 4 && kernels == &[10])
    );
}

fn has_no_device_code(path: &Path) {
    assert!(matches!(Container::open(path), Err(Error::NoDeviceCode)));
}

fn unbundle(clang: u32, compression: Option<Compression>) {
    let objects = ["v5.co", "v6.co"].map(|name| {
        CodeObject::parse(
            fs::read(workspace().join("code-object/tests/fixtures").join(name)).unwrap(),
        )
        .unwrap()
    });
    let mut writer = BundleWriter::new();
    writer.add(&objects[0]).unwrap().add(&objects[1]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("in"),
        compression.map_or_else(
            || writer.to_bytes(),
            |method| writer.to_compressed_bytes(method).unwrap(),
        ),
    )
    .unwrap();
    for object in objects {
        let mut bundler = Command::new(format!("clang-offload-bundler-{clang}"));
        bundler
            .current_dir(&folder)
            .args([
                "-unbundle",
                "-type=o",
                "-input=in",
                "-output=out",
                "-targets",
            ])
            .arg(object.target().entry_id(5));
        succeed_within(60, &mut bundler);
        assert!(fs::read(folder.path().join("out")).unwrap() == object.bytes());
    }
}
