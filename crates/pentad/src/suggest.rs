//! What a user probably meant by a name that does not exist.

/// A remedy that offers the nearest of the known names, or all of them if none is near.
pub fn suggestion(written: &str, known: &[&str]) -> String {
    let written = written.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        // Edit distance finds slips, and Jaro-Winkler finds names that are cut short or run on.
        strsim::normalized_damerau_levenshtein(&written, &name)
            .max(strsim::jaro_winkler(&written, &name) - 0.2)
    };
    // The first of equals wins, as lists name the usual choices first.
    let nearest = known.iter().rev().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((likeness, name)) if likeness >= 0.6 => format!("did you mean `{name}`?"),
        None => "nothing can be given here".into(),
        _ => format!("choose from {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_names_are_offered_and_far_ones_are_not() {
        let known = ["velocity", "viscosity", "omega", "center"];
        for (written, meant) in [("viscocity", 1), ("visc", 1), ("OMEGA", 2), ("centre", 3)] {
            assert_eq!(suggestion(written, &known), format!("did you mean `{}`?", known[meant]));
        }
        assert_eq!(suggestion("tau", &known), "choose from velocity, viscosity, omega, center");
    }
}
