//! `scripts/bench compile [ROUNDS]`: what the cache saves, and what the worker and the key cost.

use anyroc_compiler::{Compiler, Language, Provider, Settings, Source, Target};
use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::downloads;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, fs, ptr};

const AMD_TARGET: &str = "gfx900";

/// A small kernel that no cache has seen.
fn new_kernel() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!(
        "extern \"C\" __global__ void saxpy(float a, const float *x, float *y, unsigned n) {{\n\
           unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n\
           if (i < n) y[i] += a * x[i] + {}.5f;\n}}\n",
        COUNT.fetch_add(1, Ordering::Relaxed)
    )
}

/// hiprtc or NVRTC, called directly.
struct Bare(&'static libloading::Library, &'static str);

impl Bare {
    fn load(path: &Path) -> Self {
        let prefix = if path.to_string_lossy().contains("libnvrtc") {
            "nvrtc"
        } else {
            "hiprtc"
        };
        // SAFETY: a vendor's compiler, which is never unloaded.
        Self(
            Box::leak(Box::new(unsafe { libloading::Library::new(path) }.unwrap())),
            prefix,
        )
    }

    fn compile(&self, text: &str) -> Vec<u8> {
        type Program = *mut c_void;
        type Text = *const c_char;
        macro_rules! call {
            ($name:expr, $($value:expr => $type:ty),*) => {{
                let name = format!("{}{}", self.1, $name);
                let function = self.0.get::<unsafe extern "C" fn($($type),*) -> c_int>(name.as_bytes());
                assert_eq!(function.unwrap()($($value),*), 0, "{name}");
            }};
        }
        let (option, output) = match self.1 {
            "nvrtc" => ("--gpu-architecture=sm_90".into(), "GetCUBIN"),
            _ => (format!("--offload-arch={AMD_TARGET}"), "GetCode"),
        };
        let (text, option) = (
            CString::new(text).unwrap(),
            CString::new::<String>(option).unwrap(),
        );
        let (mut program, mut size): (Program, usize) = (ptr::null_mut(), 0);
        // SAFETY: the signatures are those of hiprtc.h and nvrtc.h, and the buffer has the reported size.
        unsafe {
            call!("CreateProgram", &mut program => *mut Program, text.as_ptr() => Text, c"k.hip".as_ptr() => Text,
                0 => c_int, ptr::null() => *const Text, ptr::null() => *const Text);
            call!("CompileProgram", program => Program, 1 => c_int, &option.as_ptr() => *const Text);
            call!(format!("{output}Size"), program => Program, &mut size => *mut usize);
            let mut binary = vec![0; size];
            call!(output, program => Program, binary.as_mut_ptr() => *mut u8);
            call!("DestroyProgram", &mut program => *mut Program);
            binary
        }
    }
}

fn run(command: &mut Command) -> Duration {
    time(|| assert!(command.status().unwrap().success(), "{command:?}"))
}

struct Suite {
    report: Report,
    rounds: usize,
    folder: tempfile::TempDir,
    settings: Settings,
}

impl Suite {
    fn library(&mut self, provider: Provider, target: &str) {
        let compiler = Compiler::new(self.settings.clone().providers([provider]));
        let parsed: Target = target.parse().unwrap();
        let Ok(toolchain) = compiler.toolchain_for(Language::Hip, &parsed) else {
            return eprintln!("no {provider}: its rows are left out");
        };
        let folder = self.folder.path();
        let write = |name: &str| {
            fs::write(folder.join(name), new_kernel()).unwrap();
            folder.join(name)
        };
        let anyroc = |source: &Path, cache: &Path| {
            let mut command =
                Command::new(env::var_os("ANYROC_BINARY").expect("run scripts/bench compile"));
            command
                .arg("compile")
                .arg(source)
                .args(["--target", target, "-o"])
                .arg(folder.join("out"));
            run(command
                .env("ANYROC_CACHE_DIR", cache)
                .env("CUDA_PATH", folder))
        };
        let (known, cache) = (write("known.hip"), folder.join("cache"));
        let [hit, miss, first, bare] = interleaved(
            self.rounds,
            [
                &mut || anyroc(&known, &cache),
                &mut || anyroc(&write("new.hip"), &cache),
                &mut || {
                    anyroc(
                        &write("new.hip"),
                        tempfile::tempdir_in(folder).unwrap().path(),
                    )
                },
                &mut || {
                    let mut command = Command::new(env::current_exe().unwrap());
                    run(command
                        .arg("--bare")
                        .arg(&toolchain.path)
                        .arg(write("new.hip")))
                },
            ],
        );
        let baseline = format!("new process, bare {provider}");
        self.report.row(
            &format!("{provider}: anyroc compile, hit"),
            hit,
            &baseline,
            bare,
        );
        self.report.row(
            &format!("{provider}: anyroc compile, miss"),
            miss,
            &baseline,
            bare,
        );
        self.report.row(
            &format!("{provider}: anyroc compile, empty cache"),
            first,
            &baseline,
            bare,
        );

        let library = Bare::load(&toolchain.path);
        let compile = |compiler: &Compiler, text: &str, cached: bool| {
            time(|| {
                assert!(
                    compiler
                        .compile(&Source::hip(text), &parsed)
                        .unwrap()
                        .was_cached()
                        == cached
                )
            })
        };
        let known = new_kernel();
        compile(&compiler, &known, false);
        let [hit, miss, bare] = interleaved(
            self.rounds,
            [
                &mut || compile(&Compiler::new(self.settings.clone()), &known, true),
                &mut || compile(&compiler, &new_kernel(), false),
                &mut || time(|| drop(library.compile(&new_kernel()))),
            ],
        );
        let baseline = format!("bare {provider}, already loaded");
        self.report.row(
            &format!("{provider}: new Compiler, hit on disk"),
            hit,
            &baseline,
            bare,
        );
        self.report.row(
            &format!("{provider}: next miss in a process"),
            miss,
            &baseline,
            bare,
        );
    }

    /// With no device libraries on either side, so that the compile is as short as any can be.
    fn clang(&mut self) {
        let compiler = Compiler::new(self.settings.clone().providers([Provider::Clang]));
        let target = AMD_TARGET.parse().unwrap();
        let Ok(toolchain) = compiler.toolchain_for(Language::OpenCl, &target) else {
            return eprintln!("no clang: its row is left out");
        };
        let text = || {
            format!(
                "kernel void k(global int *x) {{ *x = 1; }} /* {} */",
                new_kernel()
            )
        };
        let [source, output] = ["k.cl", "k.co"].map(|name| self.folder.path().join(name));
        let [miss, bare] = interleaved(
            self.rounds,
            [
                &mut || {
                    time(|| {
                        drop(
                            compiler
                                .compile(&Source::opencl(text()).option("-nogpulib"), &target)
                                .unwrap(),
                        )
                    })
                },
                &mut || {
                    fs::write(&source, text()).unwrap();
                    let mut command = Command::new(&toolchain.path);
                    command
                        .args(["--target=amdgcn-amd-amdhsa", "-O3", "-nogpulib"])
                        .arg(format!("-mcpu={target}"));
                    run(command.arg(&source).arg("-o").arg(&output))
                },
            ],
        );
        self.report.row(
            "clang: miss",
            miss,
            &format!("bare clang {}", toolchain.version),
            bare,
        );
    }
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    if let [flag, library, source] = &arguments[..]
        && flag == "--bare"
    {
        let binary = Bare::load(library.as_ref()).compile(&fs::read_to_string(source).unwrap());
        return fs::write(Path::new(source).with_extension("out"), binary).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::default().cache_dir(folder.path().join("cache"));
    let fetched_nvrtc = downloads().join("files/nvidia-cuda-nvrtc");
    if fetched_nvrtc.exists() {
        std::os::unix::fs::symlink(&fetched_nvrtc, folder.path().join("lib")).unwrap();
        settings = settings.nvrtc(fetched_nvrtc);
    }
    let rounds = arguments
        .iter()
        .find_map(|argument| argument.parse().ok())
        .unwrap_or(15);
    let mut suite = Suite {
        report: Report::new("compile", "the host's processor"),
        rounds,
        folder,
        settings,
    };
    suite.library(Provider::Hiprtc, AMD_TARGET);
    suite.library(Provider::Nvrtc, "sm_90");
    suite.clang();
    suite.report.save();
}
