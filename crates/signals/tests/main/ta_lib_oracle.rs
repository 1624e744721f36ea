//! Indicators against the C library, through its Python wrapper.

use std::{
    io::Read,
    process::{Command, Stdio},
};

use crate::fixtures::*;

#[test]
#[ignore = "needs the real NQ file, and Python with TA-Lib"]
fn every_ta_lib_function_equals_the_python_library_on_real_bars() {
    let (bars, calls) = (real_nq(), ta_lib_calls());
    let python = std::env::var("CHECKREIN_TEST_PYTHON").expect("CHECKREIN_TEST_PYTHON is set");
    let mut oracle = Command::new(python)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/main/ta_lib_oracle.py"))
        .arg(real_nq_path())
        .args(calls.iter().map(|(name, _)| name))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut columns = oracle.stdout.take().unwrap();

    for (_, outputs) in &calls {
        let evaluator = checkrein_signals::Evaluator::new(&bars, &mnq());
        for call in outputs {
            let mut bytes = vec![0; 8 * bars.len()];
            columns.read_exact(&mut bytes).unwrap();
            let doubles = bytes.as_chunks().0.iter().map(|&double| f64::from_le_bytes(double));
            let expected: Vec<_> =
                doubles.map(|value| value.is_finite().then_some(value)).collect();
            assert_close(&column(&evaluator, call), &expected, call);
        }
    }

    assert!(oracle.wait().unwrap().success());
    assert!(calls.len() > 200);
}
