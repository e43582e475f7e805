//! This module holds what `farside run` is to launch. It puts `links` on every node that is alive.

use crate::arguments::{is_command, only_prints, prints_document};
use crate::cli::{exit_if_nonzero, print_to_stderr};
use crate::nodes::{Probe, on_every_node};
use crate::{Binary, LaunchContext, LaunchOptions, Variables};
use bench_core::{Interrupts, Result};
use results::hosts::sorted_hosts;
use std::ffi::OsString;
use std::path::Path;

/// A benchmark's command, and the nodes that it runs on.
pub struct Request {
    pub binary: Binary,
    pub arguments: Vec<OsString>,
    pub launch: LaunchOptions,
    pub context: LaunchContext,
    /// The hosts that are left out because no rank can run there.
    pub dead_hosts: Vec<String>,
    /// The user's options, if the benchmark is to cover every node.
    every_node_options: Option<LaunchOptions>,
}

impl Request {
    /// For `links`, this tests the nodes and leaves out those that are dead.
    pub fn new(path: &Path, arguments: &[OsString], launch: &LaunchOptions) -> Result<Self> {
        let mut request = Self {
            binary: Binary::inspect(path)?,
            arguments: arguments.to_vec(),
            launch: launch.clone(),
            context: LaunchContext::current(),
            dead_hosts: Vec::new(),
            every_node_options: None,
        };
        if request.binary.info.program != "mpi-rma-bench" || !is_command("links", arguments) {
            return Ok(request);
        }
        request.every_node_options = Some(launch.clone());
        request.launch = on_every_node(launch, &request.context, &[])?;
        if !launch.dry_run && !only_prints(arguments) {
            // A spare node may take the place of a dead one, and must be tested too.
            while request.leave_out_dead_nodes()? {}
        }
        Ok(request)
    }

    /// After a launch has crashed or hung, names any nodes that have died. Returns whether the
    /// benchmark should start again without them.
    pub fn recover(&mut self) -> Result<bool> {
        // The failed launch has printed its document, and stdout may hold only one.
        if !self.leave_out_dead_nodes()? || prints_document(&self.arguments) {
            return Ok(false);
        }
        print_to_stderr("Starting again on the other nodes.");
        // Cases that were measured on other nodes cannot be continued.
        self.arguments.retain(|word| word != "--resume");
        Ok(true)
    }

    /// Names the dead nodes. Returns whether any were left out, which only `links` allows: the
    /// results of another benchmark would change with its number of ranks.
    fn leave_out_dead_nodes(&mut self) -> Result<bool> {
        let hosts = self.context.used_hosts(&self.launch).to_vec();
        let probe = Probe::new(&self.binary, &self.launch, &self.context, Variables::new(), hosts);
        let Some(probe) = probe else { return Ok(false) };
        let interrupts = Interrupts::catch()?;
        let found = probe.find_dead_hosts(&interrupts).unwrap_or_default();
        exit_if_nonzero(interrupts.status().unwrap_or(0));

        let Some(options) = &self.every_node_options else { return Ok(false) };
        if found.is_empty() {
            return Ok(false);
        }
        self.dead_hosts = sorted_hosts(self.dead_hosts.iter().chain(&found));
        self.launch = on_every_node(options, &self.context, &self.dead_hosts)?;
        Ok(true)
    }
}
