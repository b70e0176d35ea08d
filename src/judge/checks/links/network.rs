//! The network interfaces and InfiniBand ports that NCCL will use.

use crate::judge::stack::Stack;
use crate::report::symptoms::NO_SOCKET_INTERFACE;
use crate::report::{Condition, Finding, Fix, JobNeed, Scope, Step, codes};
use crate::snapshot::{Port, PortState, Snapshot};
use crate::util::text;

const INTERFACE: &str = "NCCL_SOCKET_IFNAME";

pub fn misconfigured(stack: &Stack) -> Vec<Finding> {
    [no_interface(stack), ports(stack), turned_off(stack.machine)].into_iter().flatten().collect()
}

fn is_active(port: &Port) -> bool {
    port.is_infiniband && port.state == PortState::Active
}

pub fn summary(stack: &Stack) -> Option<String> {
    let active = stack.machine.host.ports.iter().filter(|port| is_active(port)).count();
    (active > 0).then(|| text::count(active, "active InfiniBand port"))
}

/// NCCL's lists have prefixes, or after `=` whole names. A `^` before all turns them round.
fn selects(list: &str, name: &str, port: Option<u32>) -> bool {
    let (is_inverted, list) = list.strip_prefix('^').map_or((false, list), |rest| (true, rest));
    let (is_exact, list) = list.strip_prefix('=').map_or((false, list), |rest| (true, rest));
    let matches = |entry: &str| {
        let mut parts = entry.split(':');
        let (start, number) = (parts.next().unwrap_or_default(), parts.next());
        let number = number.and_then(|number| number.parse::<u32>().ok());
        (name == start || (!is_exact && name.starts_with(start)))
            && number.zip(port).is_none_or(|(number, port)| number == port)
    };
    let mut entries = list.split(',').filter(|entry| !entry.is_empty()).peekable();
    (entries.peek().is_none() || entries.any(matches)) != is_inverted
}

fn spans_machines(machine: &Snapshot) -> bool {
    machine.variable("SLURM_JOB_NUM_NODES").is_some_and(|count| count != "1")
}

fn no_interface(stack: &Stack) -> Option<Finding> {
    let (list, present) =
        (stack.machine.variable(INTERFACE)?, stack.machine.host.interfaces.as_ref()?);
    if present.iter().any(|name| selects(list, name, None)) {
        return None;
    }
    // A job with one GPU here may still use NCCL, to reach other machines.
    let nccl = stack.machine.nccl_test();
    let has_failed = nccl.is_some_and(|test| test.outcome.failure().is_some());
    let need = JobNeed::unless_known(has_failed, Condition::UsesSeveralGpus);
    let finding = codes::NCCL_FAILED
        .fail(format!("{INTERFACE} names no network interface of this machine."))
        .needed(need.max(stack.need_of_several_gpus()))
        .detail(format!("It is set to '{list}'. NCCL cannot start without an interface."))
        .details((!present.is_empty()).then(|| format!("These are up: {}.", text::list(present))))
        .typical(NO_SOCKET_INTERFACE)
        .with_scope(Scope::Job);
    Some(finding.fix(Fix::new("Let NCCL choose one.", [Step::UnsetVariable(INTERFACE)])))
}

/// Many adapters have a port with no cable, so one that is down counts only if the job names it.
fn ports(stack: &Stack) -> Option<Finding> {
    let machine = stack.machine;
    let list = machine.variable("NCCL_IB_HCA").unwrap_or_default();
    let is_named = |port: &Port| {
        let mut entries = list.trim_start_matches('=').split(',');
        !list.starts_with('^')
            && entries.any(|entry| entry.split(':').next() == Some(&port.adapter))
    };
    let selected = |port: &&Port| selects(list, &port.adapter, Some(port.number));
    let chosen: Vec<&Port> = machine.host.ports.iter().filter(selected).collect();
    let has_other = |port: &Port| {
        chosen.iter().any(|other| other.adapter == port.adapter && other.state == PortState::Active)
    };
    let is_faulty = |port: &&&Port| match port.state {
        PortState::Active => false,
        PortState::Initializing => true,
        PortState::Down => is_named(port) && !has_other(port),
    };
    let faulty: Vec<&&Port> = chosen.iter().filter(is_faulty).collect();
    let first = faulty.first().filter(|_| !machine.is_on("NCCL_IB_DISABLE"))?;
    let names = text::list(faulty.iter().map(|port| format!("{}:{}", port.adapter, port.number)));
    let (cause, check) = match first.state {
        PortState::Initializing => (
            "It has a link, but no subnet manager has set it up.",
            "Check that the subnet manager runs.",
        ),
        _ => ("It is down, and NCCL_IB_HCA names it.", "Check its cable and its switch."),
    };
    let finding = codes::GPU_DEGRADED
        .warn(format!("An InfiniBand port is not active: {names}."))
        .detail(cause)
        .detail("Jobs on several machines are slower, or fail.");
    Some(
        finding
            .fix(Fix::new(format!("{check} This command shows the ports."), [Step::run("ibstat")])),
    )
}

fn turned_off(machine: &Snapshot) -> Option<Finding> {
    let name = "NCCL_IB_DISABLE";
    let has_port = machine.host.ports.iter().any(is_active);
    (machine.is_on(name) && has_port && spans_machines(machine)).then(|| {
        codes::GPU_DEGRADED
            .warn(format!("{name} is set, so NCCL does not use InfiniBand."))
            .detail("The job's machines exchange their data over TCP, which is many times slower.")
            .with_scope(Scope::Job)
            .fix(Fix::new("Unset it, unless jobs fail without it.", [Step::UnsetVariable(name)]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_means_what_it_does_to_nccl() {
        for (list, is_selected) in [
            ("eth", true),
            ("ib,eth1", true),
            ("=eth1", false),
            ("=eth10", true),
            ("^lo,docker", true),
            ("^eth", false),
            ("^=eth1", true),
            ("eth10:2", false),
            ("ens", false),
        ] {
            assert_eq!(selects(list, "eth10", Some(1)), is_selected, "{list}");
        }
    }
}
