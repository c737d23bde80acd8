//! Whatever goes wrong is told clearly, and nothing stored is lost.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn a_diverged_run_keeps_its_last_good_checkpoint_and_tells_of_it() {
    let sandbox = Sandbox::new();
    let unstable = "--set fluid.omega=1.9999 --set fluid.collision=bgk --set run.steps=1e5 \
                    --set 'fluid.boundary.x_min.velocity.0=0.17*min(t/100,1)' --set output.checkpoint_every=10";
    let ran = sandbox.run(unstable).exits(1).tells("diverged").tells("the checkpoint of step");
    let run = &sandbox.summary("case.out")["run"];
    assert_eq!(run["status"], "failed");
    assert!(run["error"].as_str().unwrap().contains("diverged"), "{}", ran.stderr);
    assert!(sandbox.text("case.out/report.html").contains("diverged"));
    assert!(sandbox.rows("case.out").len() > 1 && !sandbox.has("case.out/final"));

    sandbox.run("--out rescued --set run.from=case.out --set run.steps=0 --set fluid.burn_in=0").exits(0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux, for /dev/full")]
fn a_full_disk_leaves_the_last_checkpoint_whole() {
    let sandbox = Sandbox::new();
    let options = "--set output.fields_every=200 --set output.checkpoint_every=250";
    sandbox.run(&format!("{options} --out whole")).exits(0);
    sandbox.run(&format!("{options} --set run.steps=100")).exits(0);
    let checkpoint = sandbox.files("case.out/checkpoint");

    let resume = format!("{options} --resume");
    std::os::unix::fs::symlink("/dev/full", sandbox.path("case.out/checkpoint/manifest.json.pentad.part"))
        .unwrap();
    sandbox.run(&resume).exits(1).tells("the disk is full").tells("the checkpoint of step 140 is kept");
    assert_eq!(sandbox.summary("case.out")["run"]["status"], "failed");
    assert!(sandbox.files("case.out/checkpoint") == checkpoint);

    // In blocks of 512 bytes: too few for the series, for a snapshot, and for the populations.
    for (blocks, file) in [(8, "series.csv"), (24, ".vti"), (64, "populations.npy")] {
        let rarely =
            if file == "series.csv" { "output.fields_every=never" } else { "output.series_every=never" };
        let mut limited = sandbox
            .command(&format!("ulimit -f {blocks}"), &format!("run case.toml {resume} --set {rarely}"));
        Ran::of(limited.output().unwrap()).exits(1).tells(&format!("{file}: File too large"));
        assert!(sandbox.files("case.out/checkpoint") == checkpoint);
    }

    sandbox.run(&resume).exits(0).tells("Resuming at step 140");
    sandbox.assert_same_results("whole", "case.out");
}

#[test]
fn a_damaged_or_newer_checkpoint_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    let (array, manifest) =
        ("case.out/checkpoint/generation-1/populations.npy", "case.out/checkpoint/manifest.json");
    let mut flipped = std::fs::read(sandbox.path(array)).unwrap();
    flipped[5000] ^= 1;
    let edited = |from, to| sandbox.text(manifest).replacen(from, to, 1).into_bytes();

    for (file, contents, complaint) in [
        (array, flipped.clone(), "the checksum of populations.npy is wrong"),
        (array, flipped[..4000].into(), "is damaged"),
        (manifest, edited("\"step\":640", "\"step\":540"), "the checksum of manifest.json is wrong"),
        (manifest, Vec::new(), "is damaged"),
        (manifest, edited("\"format\":2", "\"format\":3"), "has format 3"),
    ] {
        let sound = std::fs::read(sandbox.path(file)).unwrap();
        sandbox.write(file, contents);
        let before = sandbox.files("case.out");
        sandbox.run("--resume").exits(2).tells(complaint);
        sandbox.run("--out next --set run.from=case.out").exits(2).tells(complaint);
        assert!(sandbox.files("case.out") == before && !sandbox.has("next"));
        sandbox.write(file, sound);
    }
    sandbox.run("--resume").exits(0);
}
