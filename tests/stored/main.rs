//! What users have stored keeps opening. Each numbered folder holds files as that format version
//! was written: a new version adds a folder, and no file here ever changes.

use anyroc::{Config, Grid, Library, Result, Selector};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/stored/1");

#[test]
fn a_configuration_of_version_1_keeps_its_meaning() -> Result<()> {
    let selector = Selector::new().config_file(format!("{VERSION_1}/config.toml"));
    let device = selector.backend("emu").open()?;
    assert!(device.info().target.as_ref().unwrap().starts_with("gfx942"));
    assert_eq!(device.pool_stats().limit_bytes, 3 << 20);
    assert!(Library::new("test", &device.queue()?)?.is_dry_run());
    Ok(())
}

#[test]
fn bundles_of_version_1_run_on_each_of_their_targets() -> Result<()> {
    for target in ["gfx900", "gfx942"] {
        let config = Config::from_toml(&format!("emu.target = '{target}'"))?;
        let device = Selector::new().config(config).backend("emu").open()?;
        for file in ["plain.hipfb", "compressed.hipfb"] {
            let saxpy = device
                .load_file(format!("{VERSION_1}/{file}"))?
                .kernel("saxpy")?;
            let queue = device.queue()?;
            let (x, y) = (queue.upload(&[1.0f32, 2.0])?, queue.upload(&[10.0f32; 2])?);
            // SAFETY: the kernel stays inside its two buffers of two elements.
            unsafe { queue.launch(&saxpy, Grid::exact(2), (3.0f32, &x, &y, 2u32))? };
            assert_eq!(queue.download(&y)?, [13.0, 16.0], "{file} on {target}");
        }
    }
    Ok(())
}
