//! A stand-in for a program on RADV, and small modelled captures for it to save.

use std::time::{Duration, Instant};

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::Folder;

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stand_in_program.sh");

/// Sky is the costliest shader. An `edited` Blur has another first instruction and other registers.
pub fn frame(edited: bool) -> Vec<u8> {
    let blur = "v_add_f32 v1, v0, v0; v_mul_f32 v2, v1, v1; v_max_f32 v3, v2, v2; s_endpgm";
    let (blur, tokens) = match edited {
        false => (blur.to_owned(), "valu +90 valu valu"),
        true => {
            (format!("v_mov_b32 v9, 7; {}", blur.replace("v2", "v5")), "valu +40 valu valu valu")
        }
    };
    let script = format!(
        "push Sky; draw ps=sky; run ps valu +900 valu; pop; drain; \
         push Blur; draw ps=blur; run ps {tokens}; pop"
    );
    let scenario = Scenario::new("gfx1100").shader("sky", HwStage::Ps, "v_nop; v_nop; s_endpgm");
    scenario.shader("blur", HwStage::Ps, &blur).script(&script).bytes()
}

/// The user's folder, and one that stands for `/tmp`.
pub struct Machine {
    pub home: Folder,
    pub tmp: Folder,
    /// Holds the program, and what it is to save.
    pub game: Folder,
}

impl Default for Machine {
    fn default() -> Self {
        let [home, tmp, game] = [(); 3].map(|()| Folder::default());
        std::os::unix::fs::symlink(STAND_IN, game.path("game")).unwrap();
        Self { home, tmp, game }
    }
}

impl Machine {
    /// The command line of a program that saves these captures.
    pub fn program(&self, captures: &[Vec<u8>]) -> Vec<String> {
        let files = captures.iter().enumerate().map(|(at, it)| self.game.file(&at.to_string(), it));
        [self.game.path("game")].into_iter().chain(files).collect()
    }

    pub fn captures_in_tmp(&self) -> Vec<String> {
        self.tmp.names().into_iter().filter(|name| name.ends_with(".rgp")).collect()
    }

    /// Waits until the program has written `program.pid` or `helper.pid`, and gives the number.
    pub fn process(&self, name: &str) -> String {
        let read =
            || std::fs::read_to_string(self.tmp.path(&format!("{name}.pid"))).unwrap_or_default();
        wait_until(name, || read().ends_with('\n'));
        read().trim().to_owned()
    }

    #[track_caller]
    pub fn assert_program_ends(&self) {
        for process in ["program", "helper"].map(|name| self.process(name)) {
            let state = || std::fs::read_to_string(format!("/proc/{process}/stat"));
            wait_until("its end", || state().map_or(true, |state| state.contains(") Z ")));
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
