//! Numbers, expressions and arrays as a case file gives them.

use pentad_io::array::Array;
use pentad_io::value::{ArraySource, Value, Vector};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Case {
    density: Option<Value>,
    velocity: Option<Vector>,
}

#[test]
fn every_form_is_read_and_written_back() {
    let file = Value::from(PathBuf::from("a.npy"));
    for (text, density, velocity) in [
        ("density = 1\nvelocity = [0.5, 'y']", 1.into(), [Value::from(0.5), "y".into()].into()),
        ("density = 'x'\nvelocity.file = 'a.npy'", "x".into(), Vector::from(Path::new("a.npy"))),
        (
            "density.file = 'a.npy'\nvelocity = [{ file = 'a.npy' }, -2]",
            file.clone(),
            [file, (-2).into()].into(),
        ),
        (
            "density = { file = 'a.cube', array = 6 }\nvelocity = { file = 'a.npz', array = 'u' }",
            ArraySource::named("a.cube", "6").into(),
            ArraySource::named("a.npz", "u").into(),
        ),
    ] {
        let case = Case { density: Some(density), velocity: Some(velocity) };
        assert_eq!(toml::from_str::<Case>(text).unwrap(), case);
        assert_eq!(toml::from_str::<Case>(&toml::to_string(&case).unwrap()).unwrap(), case);
        assert_eq!(serde_json::from_str::<Case>(&serde_json::to_string(&case).unwrap()).unwrap(), case);
    }
}

#[test]
fn a_wrong_form_is_told_the_right_ones() {
    for (text, expected) in [
        ("density = true", "expected a number, an expression in quotes, or { file = \"…\" }"),
        ("velocity = [[1], 2]", "expected a number, an expression in quotes"),
        ("velocity = 0.1", "expected a list with a number or an expression for each axis"),
        ("density = { flie = 'a.npy' }", "unknown field `flie`, expected `file`"),
        ("velocity = {}", "missing field `file`"),
        ("density = { file = 'a', array = 0.5 }", "expected an array's name in quotes"),
        ("density.file = 3", "expected the path of a file"),
        ("density.file = ''", "expected the path of a file"),
    ] {
        let error = toml::from_str::<Case>(text).unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}

#[test]
fn paths_start_from_the_folder_of_the_case() {
    let mut vector = Vector::from([Value::from(1), Path::new("u.npy").into()]);
    let [source] = &mut vector.sources_mut()[..] else { panic!("there is one source") };
    let expected = Path::new("cases").join("u.npy");
    assert!(source.open(Path::new("cases")).unwrap_err().message().contains(expected.to_str().unwrap()));
    source.make_absolute(Path::new("cases"));
    assert_eq!(**source, ArraySource::Path(std::env::current_dir().unwrap().join(expected)));
}

#[test]
fn an_array_in_memory_is_saved_as_its_shape_and_checksum() {
    let array = Array::new([2, 3], vec![0.5; 6]).unwrap();
    let source = ArraySource::from(array.clone());
    assert_eq!(source.open(Path::new("")).unwrap(), array);
    let text = serde_json::to_string(&source).unwrap();
    assert_eq!(text, format!("\"<array 2x3 {}>\"", array.checksum()));

    let mut saved: ArraySource = serde_json::from_str(&text).unwrap();
    saved.make_absolute(Path::new("cases"));
    assert_eq!(serde_json::to_string(&saved).unwrap(), text);
    assert!(saved.open(Path::new("")).unwrap_err().message().contains("passed in memory"));
}
