//! The headers that a HIP source expects, and that the run-time compilers lack.
//!
//! hiprtc and NVRTC come with no standard library, and the system's clashes with what they have
//! built in. So anyroc supplies the part that device code uses, from `include/supplied`.

use std::sync::LazyLock;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../include/supplied/", $name)))),*]
    };
}

/// Goes ahead of the source.
pub(crate) const PRELUDE: &str = include_str!("../include/supplied/prelude.h");

/// hipcc's `<hip/hip_runtime.h>` brings these in, and sources have come to rely on it.
pub(crate) const INCLUDE_IMPLIED: &str = "#include <anyroc_implied.h>\n";

/// For a clang whose ROCm is older than this header.
pub(crate) const BFLOAT16: &[Header] = files!["hip/hip_bf16.h", "hip/bfloat16_bits.h"];

const FILES: &[Header] = files![
    "algorithm",
    "array",
    "bit",
    "cinttypes",
    "cmath",
    "cstddef",
    "functional",
    "limits",
    "new",
    "tuple",
    "type_traits",
    "utility",
    "hip/hip_bfloat16.h",
    "hip/hip_complex.h",
    "hip/hip_cooperative_groups.h",
    "hip/hip_fp16.h",
];

/// Names, and the text that each of them has.
const ALIASES: &[(&str, &str)] = &[
    (
        "anyroc_implied.h",
        "#include \"algorithm\"\n#include \"cmath\"\n#include \"limits\"\n",
    ),
    (
        "math.h cstdio cstdlib cstring stdlib.h",
        "#include \"cmath\"\n",
    ),
    ("numeric", "#include \"algorithm\"\n"),
    ("initializer_list", "#include \"utility\"\n"),
    ("iterator", "#include \"array\"\n"),
    ("inttypes.h", "#include \"cinttypes\"\n"),
    (
        "hip/hip_runtime_api.h hip/hip_common.h hip/hip_vector_types.h hip/hip_version.h \
         hip/device_functions.h hip/math_functions.h",
        "#include <hip/hip_runtime.h>\n",
    ),
    // The prelude and the compiler have all of these.
    (
        "assert.h cassert cfloat climits cstdbool cstdint float.h limits.h stdbool.h stddef.h \
         stdint.h stdio.h string.h sys/types.h",
        "",
    ),
    // Empty, so that a file which includes one and uses nothing from it compiles.
    (FOR_HOST_CODE, ""),
];

const FOR_HOST_CODE: &str = "chrono ctime exception fstream iomanip iosfwd iostream istream list map \
    memory ostream random set sstream stdexcept string sys/time.h thread time.h unistd.h \
    unordered_map unordered_set vector";

/// A name and its text.
pub(crate) type Header = (&'static str, &'static str);

pub(crate) static ALL: LazyLock<Vec<Header>> = LazyLock::new(|| {
    let aliases = ALIASES
        .iter()
        .flat_map(|&(names, text)| names.split(' ').map(move |name| (name, text)));
    let files = FILES.iter().chain(BFLOAT16).copied();
    files.chain(aliases).collect()
});

/// Whether NVRTC needs CUDA's own headers for a source that includes `name`.
pub(crate) fn needs_cuda_headers(name: &str) -> bool {
    let from_cuda = [
        "hip/hip_bf16.h",
        "hip/hip_complex.h",
        "hip/hip_cooperative_groups.h",
        "hip/hip_fp16.h",
    ];
    from_cuda.contains(&name) || !ALL.iter().any(|(known, _)| *known == name)
}
