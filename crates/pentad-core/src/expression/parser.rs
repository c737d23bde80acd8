//! Turns the text of an expression into postfix code, by precedence climbing.

use super::lexer::{Kind, Token, error_at, token_at};
use super::operation::{FUNCTIONS, Instruction, Operation, fold_last, function_names};
use crate::{Error, Result};

/// The most bytes in an expression.
pub const LONGEST_TEXT: usize = 1_000_000;

/// The most operators and brackets that may wait for the operand being read.
pub const DEEPEST_NESTING: usize = 256;

/// Constant whole exponents up to this size are done by multiplication.
const LARGEST_WHOLE_POWER: f64 = 16.0;

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Loosest,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

/// The code for `source`, and whether it is a condition.
pub(super) fn parse(source: &str, variables: &[&str]) -> Result<(Vec<Instruction>, bool)> {
    if source.len() > LONGEST_TEXT {
        return Err(Error::input(format!(
            "the expression has {} bytes, and the limit is {LONGEST_TEXT}",
            source.len()
        ))
        .with_remedy("compute the values elsewhere and give them as an array"));
    }
    let mut parser = Parser { source, variables, next: token_at(source, 0)?, code: Vec::new(), nesting: 0 };
    if parser.next.kind == Kind::End {
        return Err(Error::input("the expression is empty").with_remedy("give a number or a formula"));
    }
    let is_condition = parser.expression(Binding::Loosest)?;
    match parser.next.kind {
        Kind::End => Ok((parser.code, is_condition)),
        _ => Err(parser.stray()),
    }
}

/// The operator that this token is when it follows an operand.
fn infix(token: Token<'_>) -> Option<(Operation, Binding)> {
    Some(match token.text {
        "or" | "||" => (Operation::Or, Binding::Or),
        "and" | "&&" => (Operation::And, Binding::And),
        "<" => (Operation::Less, Binding::Comparison),
        "<=" => (Operation::LessOrEqual, Binding::Comparison),
        ">" => (Operation::Greater, Binding::Comparison),
        ">=" => (Operation::GreaterOrEqual, Binding::Comparison),
        "==" => (Operation::Equal, Binding::Comparison),
        "!=" => (Operation::NotEqual, Binding::Comparison),
        "+" => (Operation::Add, Binding::Sum),
        "-" => (Operation::Subtract, Binding::Sum),
        "*" => (Operation::Multiply, Binding::Product),
        "/" => (Operation::Divide, Binding::Product),
        "%" | "mod" => (Operation::Modulo, Binding::Product),
        "^" | "**" => (Operation::Power, Binding::Power),
        _ => return None,
    })
}

/// Each method that reads a part of the text appends its code, and says whether it is a condition.
struct Parser<'a> {
    source: &'a str,
    variables: &'a [&'a str],
    next: Token<'a>,
    code: Vec<Instruction>,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        let following = token_at(self.source, self.next.start + self.next.text.len())?;
        Ok(std::mem::replace(&mut self.next, following))
    }

    fn emit(&mut self, instruction: Instruction) {
        self.code.push(instruction);
        let len = fold_last(&mut self.code);
        self.code.truncate(len);
    }

    fn apply(&mut self, mut operation: Operation) {
        if let (Operation::Power, &[.., base, Instruction::Constant(exponent)]) = (operation, &self.code[..])
            && !matches!(base, Instruction::Constant(_))
            && (exponent == 0.5 || exponent.fract() == 0.0 && exponent.abs() <= LARGEST_WHOLE_POWER)
        {
            self.code.pop();
            operation =
                if exponent == 0.5 { Operation::Sqrt } else { Operation::WholePower(exponent as i32) };
        }
        self.emit(Instruction::Apply(operation));
    }

    /// An operand and all following operators that bind more tightly than `above`.
    fn expression(&mut self, above: Binding) -> Result<bool> {
        if self.nesting > DEEPEST_NESTING {
            let cause = format!("brackets and operators are nested more than {DEEPEST_NESTING} deep");
            return Err(self.error(self.next, &cause, "write it flatter, or give the values as an array"));
        }
        self.nesting += 1;
        let mut is_condition = self.operand(above)?;
        while let Some((operation, binding)) = infix(self.next).filter(|&(_, binding)| binding > above) {
            self.advance()?;
            // A power takes further powers into its exponent, so it groups from the right.
            let right =
                self.expression(if binding == Binding::Power { Binding::Product } else { binding })?;
            match binding {
                Binding::Comparison => self.chain(operation)?,
                _ => self.apply(operation),
            }
            is_condition =
                binding <= Binding::Comparison || (operation == Operation::Multiply && is_condition && right);
        }
        self.nesting -= 1;
        Ok(is_condition)
    }

    /// Finishes a comparison whose operands have been read: `a < b < c` is `a < b and b < c`.
    fn chain(&mut self, mut comparison: Operation) -> Result<()> {
        let mut links = 0;
        while let Some((following, Binding::Comparison)) = infix(self.next) {
            self.emit(Instruction::Link(comparison));
            self.advance()?;
            self.expression(Binding::Comparison)?;
            (comparison, links) = (following, links + 1);
        }
        self.apply(comparison);
        (0..links).for_each(|_| self.apply(Operation::And));
        Ok(())
    }

    fn operand(&mut self, above: Binding) -> Result<bool> {
        let token = self.advance()?;
        match (token.kind, token.text) {
            (Kind::Number(value), _) => self.emit(Instruction::Constant(value)),
            (_, "+") => return self.expression(Binding::Product),
            (_, "-") => {
                self.expression(Binding::Product)?;
                self.apply(Operation::Negate);
            }
            (_, "not") if above > Binding::And => {
                return Err(self.error(
                    token,
                    "`not` is inside a calculation",
                    "put brackets round it: `(not …)`",
                ));
            }
            (_, "not" | "!") => {
                self.expression(if token.text == "!" { Binding::Product } else { Binding::And })?;
                self.apply(Operation::Not);
                return Ok(true);
            }
            (_, "(") => {
                let is_condition = self.expression(Binding::Loosest)?;
                self.close(token)?;
                return Ok(is_condition);
            }
            (Kind::Name, name) if name != "and" && name != "or" => return self.name(token),
            _ => return Err(self.missing_operand(token)),
        }
        Ok(false)
    }

    fn name(&mut self, name: Token<'a>) -> Result<bool> {
        if let Some(index) = self.variables.iter().position(|&variable| variable == name.text) {
            self.emit(Instruction::Variable(index));
        } else if name.text == "pi" {
            self.emit(Instruction::Constant(std::f64::consts::PI));
        } else if let Some(&(_, parameters, operation)) = FUNCTIONS.iter().find(|entry| entry.0 == name.text)
        {
            return self.call(name, parameters, operation);
        } else {
            return Err(self.unknown(name));
        }
        Ok(false)
    }

    fn call(&mut self, name: Token<'a>, parameters: &str, operation: Operation) -> Result<bool> {
        let misuse = |parser: &Self, cause: &str| {
            parser.error(
                name,
                &format!("`{}` {cause}", name.text),
                &format!("write `{}({parameters})`", name.text),
            )
        };
        let open = self.advance()?;
        if open.text != "(" {
            return Err(misuse(self, "is a function and needs brackets"));
        }
        let takes_more = matches!(operation, Operation::Min | Operation::Max);
        let (mut count, mut all_conditions) = (0, true);
        let mut more = self.next.text != ")";
        while more {
            let is_condition = self.expression(Binding::Loosest)?;
            count += 1;
            all_conditions &= is_condition || (operation == Operation::If && count == 1);
            more = self.next.text == ",";
            if more {
                self.advance()?;
                if takes_more && count >= 2 {
                    self.apply(operation);
                }
            }
        }
        self.close(open)?;
        let arity = operation.arity();
        if count < arity || (count > arity && !takes_more) {
            let (least, plural) =
                (if takes_more { "at least " } else { "" }, if arity == 1 { "" } else { "s" });
            return Err(misuse(self, &format!("takes {least}{arity} argument{plural} but has {count}")));
        }
        self.apply(operation);
        Ok(all_conditions && (takes_more || operation == Operation::If))
    }

    fn close(&mut self, open: Token<'a>) -> Result<()> {
        match (self.next.kind, self.next.text) {
            (_, ")") => self.advance().map(drop),
            (Kind::End, _) => Err(self.error(open, "a bracket is never closed", "add the missing `)`")),
            _ => Err(self.stray()),
        }
    }

    fn error(&self, token: Token<'_>, cause: &str, remedy: &str) -> Error {
        error_at(self.source, token.start, cause, remedy)
    }

    fn missing_operand(&self, token: Token<'_>) -> Error {
        let cause = match token.kind {
            Kind::End => "the expression ends where a value should follow".into(),
            _ => format!("a value is missing before `{}`", token.text),
        };
        self.error(token, &cause, "add a number or a name, or remove the spare operator")
    }

    /// The error for a token that follows a complete operand and cannot continue it.
    fn stray(&self) -> Error {
        let (cause, remedy) = match self.next.text {
            ")" => ("a closing bracket has no opening one".into(), "remove it, or add the missing `(`"),
            "," => (
                "a comma is outside a function's brackets".into(),
                "write decimals with a point, and a vector as a list of expressions",
            ),
            "if" | "else" => (format!("`{}` follows a value", self.next.text), "write `if(condition, a, b)`"),
            text => (format!("an operator is missing before `{text:.30}`"), "multiply with `*`, as in `2*x`"),
        };
        self.error(self.next, &cause, remedy)
    }

    fn unknown(&self, name: Token<'_>) -> Error {
        let called = self.next.text == "(";
        let known: Vec<&str> = match called {
            true => function_names().collect(),
            false => self.variables.iter().copied().chain(["pi"]).collect(),
        };
        let shown = format!("{:.30}", name.text);
        let wanted = shown.to_ascii_lowercase().replace("arc", "a");
        // A single letter is one edit from any other, which makes none of them a likely meaning.
        let nearest = known
            .iter()
            .map(|candidate| {
                (strsim::damerau_levenshtein(&wanted, &candidate.to_ascii_lowercase()), candidate)
            })
            .filter(|&(edits, _)| edits <= 2 && 2 * edits <= wanted.len())
            .min_by_key(|&(edits, _)| edits);
        let (noun, list) = (if called { "function" } else { "name" }, known.join(", "));
        let remedy = match nearest {
            _ if shown == "e" => "write `exp(x)` for a power of e".into(),
            Some((_, candidate)) if called => format!("did you mean `{candidate}`?"),
            Some((_, candidate)) => format!("did you mean `{candidate}`? The names here are {list}"),
            None => format!("the {noun}s here are {list}"),
        };
        self.error(name, &format!("unknown {noun} `{shown}`"), &remedy)
    }
}
