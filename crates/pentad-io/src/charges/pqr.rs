//! PQR: the records of the PDB format, with a charge and a radius after each atom's coordinates.

use super::Charge;
use crate::text::{Line, Text, number};
use pentad_core::Result;

/// The records of the PDB format that hold no charge.
const OTHER_RECORDS: &str = "ANISOU AUTHOR CAVEAT CISPEP COMPND CONECT CRYST DBREF END ENDMDL EXPDTA FORMUL HEADER \
    HELIX HET HETNAM HETSYN JRNL KEYWDS LINK MASTER MDLTYP MODEL MODRES MTRIX NUMMDL OBSLTE ORIGX REMARK REVDAT SCALE \
    SEQADV SEQRES SHEET SIGATM SIGUIJ SITE SOURCE SPLIT SPRSDE SSBOND TER TITLE TURN USER";

/// No atom's radius in ångström is larger, as most temperature factors are.
const LARGEST_RADIUS: f64 = 5.0;

/// Whether a line is an atom's record, and not a table's row whose label is `Atom1`.
pub(crate) fn is_pqr(text: &Text) -> bool {
    text.lines().any(|line| is_atom(&line) && !line.text.contains([',', ';']) && line.columns().count() > 5)
}

/// Fails on a line that is no record of the PDB format, since it may be a damaged atom.
fn check_record(line: Line<'_>) -> Result<()> {
    let word = line.words().next().unwrap_or_default();
    let name = word.trim_end_matches(|mark: char| mark.is_ascii_digit());
    if is_atom(&line) || OTHER_RECORDS.split(' ').any(|record| record.eq_ignore_ascii_case(name)) {
        return Ok(());
    }
    let error = line.error(format_args!("`{:.40}` is neither an atom nor another record of PQR", line.text));
    Err(error.with_remedy("start an atom with ATOM or HETATM, and a note with REMARK"))
}

fn is_atom(line: &Line<'_>) -> bool {
    let word = line.words().next().unwrap_or_default();
    // The serial number may touch the longer name, and has letters beyond 99,999.
    let is_record = word.trim_end_matches(|mark: char| mark.is_ascii_digit()).eq_ignore_ascii_case("ATOM")
        || word.get(..6).is_some_and(|name| name.eq_ignore_ascii_case("HETATM"));
    is_record && line.text.contains(|mark: char| mark.is_ascii_digit())
}

/// Whether a word is a number with two decimals, as an occupancy and a temperature factor are.
fn has_two_decimals(word: &str) -> bool {
    word.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 2) && number(word.trim()).is_some()
}

/// The first atom that shows a PDB file, whose occupancies and temperature factors stand where PQR has charges and radii.
fn pdb_atom(text: &Text) -> Option<Line<'_>> {
    let atoms = || text.lines().filter(is_atom);
    let is_in_columns = |atom: &Line<'_>| {
        let has_number = |columns| atom.text.get(columns).is_some_and(has_two_decimals);
        has_number(54..60) && has_number(60..66) && !atom.text[66..].starts_with(char::is_numeric)
    };
    // Some programs write PQR in those columns, but no occupancy is negative.
    if let Some(atom) = atoms().find(is_in_columns) {
        return (!atoms().filter(is_in_columns).any(|atom| atom.text[54..60].contains('-'))).then_some(atom);
    }
    // The blanks may have changed. Then an element or the size of the last number shows it.
    let mut shown = None;
    for atom in atoms() {
        let mut words: Vec<_> = atom.words().collect();
        let has_element = words.pop_if(|word| number(word).is_none()).is_some();
        let [occupancy, factor] =
            words.last_chunk()?.map(|word| number(word).filter(|_| has_two_decimals(word)));
        occupancy.filter(|occupancy| (0.0..=1.0).contains(occupancy))?;
        let is_radius = (f64::MIN_POSITIVE..=LARGEST_RADIUS).contains(&factor?);
        shown = shown.or((has_element || !is_radius).then_some(atom));
    }
    shown
}

/// The words of an atom. Where positive coordinates touch, only the columns of the PDB format part them.
fn words(atom: Line<'_>) -> Result<Vec<&str>> {
    let touches = |word: &&str| word.matches('.').count() > 1;
    let Some(touching) = atom.columns().find(touches) else { return Ok(atom.columns().collect()) };
    if [34, 42, 50].iter().any(|&point| atom.text.as_bytes().get(point) != Some(&b'.')) {
        let error = atom.error(format_args!("`{touching:.40}` is not one number, nor in PDB's columns"));
        return Err(error.with_remedy("put blanks between the numbers"));
    }
    let parts = [0..30, 30..38, 38..46, 46..54, 54..atom.text.len()].map(|part| atom.text.get(part));
    Ok(parts.into_iter().flat_map(|part| atom.with_text(part.unwrap_or_default()).columns()).collect())
}

/// The last five numbers of each `ATOM` or `HETATM` line are x, y, z, the charge and the radius.
pub(super) fn read(text: &Text) -> Result<Vec<Charge>> {
    let is_model =
        |line: &Line<'_>| line.words().next().is_some_and(|word| word.eq_ignore_ascii_case("MODEL"));
    if let Some(line) = text.lines().filter(is_model).nth(1) {
        return Err(line.error("a second model begins").with_remedy("keep one model in the file"));
    }
    if let Some(line) = pdb_atom(text) {
        let error = line.error("it is a PDB file, with an occupancy where the charge would be");
        return Err(error.with_remedy(
            "make a PQR file of it, as with pdb2pqr; if these are charges, write them with three decimals or more",
        ));
    }
    text.lines().try_for_each(check_record)?;
    let atom = |line: Line<'_>| {
        let mut words = words(line)?;
        words.pop_if(|symbol| symbol.len() <= 2 && symbol.chars().all(char::is_alphabetic));
        // With a number too many, or two atoms on a line, the last five would be other ones.
        let is_real = |word: &&str| word.contains('.') && number(word).is_some();
        if words.iter().rev().skip(5).any(is_real) {
            let error = line.error("the atom has more than five real numbers");
            return Err(error.with_remedy("give each atom a line that ends in x y z charge radius"));
        }
        match words[..] {
            // A whole number before real ones is the residue's, which means that a field is missing.
            [_, .., x, y, z, charge, radius]
                if number(x).is_some() && (x.contains('.') || !(y.contains('.') && z.contains('.'))) =>
            {
                line.real(radius, "the radius")?;
                let position = [line.real(x, "x")?, line.real(y, "y")?, line.real(z, "z")?];
                Ok(Charge { position, charge: line.real(charge, "the charge")?, line: line.number })
            }
            _ => Err(line.error("the atom lacks a field").with_remedy("end the line in x y z charge radius")),
        }
    };
    text.lines().filter(is_atom).map(atom).collect()
}
