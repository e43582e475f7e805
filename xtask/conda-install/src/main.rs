//! `conda-install CACHE PREFIX PACKAGE...` installs conda-forge's packages into the folder PREFIX.

use anyhow::{Context, Result, bail};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};
use std::path::Path;

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [cache, prefix, packages @ ..] = &args[..] else {
        bail!("usage: conda-install CACHE PREFIX PACKAGE...");
    };
    let cache = Path::new(cache);
    let specs = packages.iter().map(|text| text.parse()).collect::<Result<Vec<MatchSpec>, _>>()?;

    let channel =
        Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(cache.into()))?;
    let gateway = Gateway::builder().with_cache_dir(cache.join("index")).finish();
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let query = gateway.query([channel], [platform, Subdir::NoArch], specs.clone()).recursive(true);
    let offered = query.await.context("cannot read conda-forge's index")?;

    // What this machine provides, such as its glibc, decides which builds can run.
    let provided = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let virtual_packages = provided.into_generic_virtual_packages().collect();
    let task = SolverTask { specs, virtual_packages, ..offered.iter().collect() };
    let chosen = Solver.solve(task)?.records;

    let installer = Installer::new().with_package_cache(PackageCache::new(cache.join("packages")));
    installer.install(prefix, chosen).await.context("cannot install the packages")?;
    Ok(())
}
