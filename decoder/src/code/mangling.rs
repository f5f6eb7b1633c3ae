//! Takes out of a mangled name what clang has added since version 18 and `cpp_demangle` cannot read:
//! the declarations of template parameters (`Tk`, `Tn`, `Tt`, `Tp`, `Ty`) and `requires` clauses.
//!
//! They are not part of the name that a person knows, but they cannot simply be cut: `S0_` refers to
//! an earlier part by its number, and that part may be inside them. So the name is copied by the
//! grammar of the Itanium C++ ABI, section 5.1, with every such reference written out.

/// The longest copy, in bytes, and the most bytes that are remembered for references.
const MAX_COPY: usize = 1 << 16;
const MAX_REMEMBERED: usize = 1 << 22;
const MAX_NESTING: usize = 96;

/// `None` if there is nothing to take out, or the name is not understood.
pub(super) fn without_constraints(symbol: &str) -> Option<String> {
    let mut name =
        Copier { rest: symbol.strip_prefix("_Z")?, out: "_Z".into(), ..Copier::default() };
    name.encoding()?;
    // What remains is a suffix such as `.kd`.
    (name.has_dropped && name.rest.chars().next().is_none_or(|it| it == '.'))
        .then(|| name.out + name.rest)
}

/// Each rule copies its part of `rest` to `out`, and gives `None` if `rest` does not start with one.
#[derive(Default)]
struct Copier<'a> {
    rest: &'a str,
    out: String,
    /// What can be referred to, and whether it needs `N` and `E` around it outside a nested name.
    parts: Vec<(String, bool)>,
    remembered: usize,
    depth: usize,
    has_dropped: bool,
}

type Rule<'a> = fn(&mut Copier<'a>) -> Option<()>;

impl<'a> Copier<'a> {
    fn at(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.rest.starts_with(prefix))
    }

    fn at_digit(&self) -> bool {
        self.rest.starts_with(|it: char| it.is_ascii_digit())
    }

    fn copy(&mut self, bytes: usize) -> Option<&'a str> {
        let text;
        (text, self.rest) = self.rest.split_at_checked(bytes)?;
        self.out.push_str(text);
        Some(text)
    }

    /// Copies the first of these that comes next, if one does.
    fn take(&mut self, prefixes: &[&str]) -> bool {
        let found = prefixes.iter().find(|prefix| self.rest.starts_with(**prefix));
        found.and_then(|prefix| self.copy(prefix.len())).is_some()
    }

    fn through(&mut self, end: char) -> Option<()> {
        self.copy(self.rest.find(end)? + 1).map(drop)
    }

    fn digits(&mut self) -> Option<&'a str> {
        self.copy(self.rest.bytes().take_while(u8::is_ascii_digit).count())
    }

    fn nested(&mut self, rule: Rule<'a>) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_NESTING && self.out.len() < MAX_COPY).then_some(())?;
        rule(self)?;
        self.depth -= 1;
        Some(())
    }

    /// Any number of something, and then `E`.
    fn list(&mut self, rule: Rule<'a>) -> Option<()> {
        while !self.take(&["E"]) {
            self.nested(rule)?;
        }
        Some(())
    }

    fn dropped(&mut self, rule: Rule<'a>) -> Option<()> {
        let start = self.out.len();
        self.nested(rule)?;
        self.out.truncate(start);
        self.has_dropped = true;
        Some(())
    }

    fn remember(&mut self, start: usize, is_nested: bool) -> Option<()> {
        self.remembered += self.out.len() - start;
        self.parts.push((self.out[start..].into(), is_nested));
        (self.remembered < MAX_REMEMBERED).then_some(())
    }

    fn encoding(&mut self) -> Option<()> {
        self.name(false)?;
        while !self.rest.is_empty() && !self.at(&["E", ".", "Q"]) {
            self.nested(Self::kind)?;
        }
        self.requires_clause()
    }

    fn requires_clause(&mut self) -> Option<()> {
        let clause = |it: &mut Self| it.copy(1).and_then(|_| it.expression());
        if self.at(&["Q"]) { self.dropped(clause) } else { Some(()) }
    }

    /// A whole name can be referred to only if it is a type's.
    fn name(&mut self, is_type: bool) -> Option<()> {
        let start = self.out.len();
        if self.take(&["Z"]) {
            self.nested(Self::encoding)?;
            self.take(&["E"]).then_some(())?;
            if self.take(&["d"]) {
                self.through('_')?;
            }
            if !self.take(&["s"]) {
                self.nested(|it| it.name(false))?;
            }
            if self.take(&["__"]) {
                self.through('_')?;
            } else if self.at(&["_"]) {
                self.copy(2)?;
            }
            return if is_type { self.remember(start, false) } else { Some(()) };
        }
        let is_nested = self.take(&["N"]);
        while is_nested && self.take(&["r", "V", "K", "R", "O", "H"]) {}
        let first = self.out.len();
        // Whether the part so far has several components, and whether it has no number yet.
        let (mut is_long, mut is_new) = (false, false);
        for component in 0.. {
            let goes_on = if is_nested {
                !self.at(&["E"])
            } else {
                component == 0 || component == 1 && self.at(&["I"])
            };
            if is_new && (goes_on || is_type) {
                self.remember(first, is_long)?;
            }
            if !goes_on {
                break;
            }
            is_new = true;
            if self.at(&["I"]) {
                self.arguments()?;
            } else if self.at(&["S"]) && !self.at(&["St"]) {
                (is_long, is_new) = (self.reference()?, false);
            } else if self.at(&["T"]) {
                self.parameter()?;
            } else if self.take(&["Dt", "DT"]) {
                self.list(Self::expression)?;
            } else {
                self.take(&["St"]);
                self.unqualified_name()?;
                is_long |= component > 0;
            }
        }
        if is_nested {
            self.copy(1)?;
        } else if is_long {
            self.out.insert(start, 'N');
            self.out.push('E');
        }
        Some(())
    }

    /// Writes out `S_`, `S0_` and so on, and tells whether the part is a nested name.
    fn reference(&mut self) -> Option<bool> {
        if self.take(&["Sa", "Sb", "Ss", "Si", "So", "Sd"]) {
            return Some(false);
        }
        let number;
        (number, self.rest) = self.rest[1..].split_once('_')?;
        let index = match number {
            "" => 0,
            _ => usize::from_str_radix(number, 36).ok()?.checked_add(1)?,
        };
        let (text, is_nested) = self.parts.get(index)?;
        self.out.push_str(text);
        (self.out.len() < MAX_COPY).then_some(*is_nested)
    }

    /// A template parameter. In a constraint it can name its level too, as in `TL0__`.
    fn parameter(&mut self) -> Option<()> {
        if self.take(&["TL"]) {
            self.through('_')?;
        }
        self.through('_')
    }

    fn source_name(&mut self) -> Option<()> {
        let length = self.digits()?.parse().ok()?;
        self.copy(length).map(drop)
    }

    fn unqualified_name(&mut self) -> Option<()> {
        self.take(&["L"]);
        if self.at_digit() || self.take(&["li"]) {
            self.source_name()?;
        } else if self.take(&["Ul"]) {
            self.list(|it| match it.at_declaration() {
                true => it.dropped(Self::declaration),
                false if it.at(&["Q"]) => it.requires_clause(),
                false => it.kind(),
            })?;
            self.through('_')?;
        } else if self.take(&["Ut"]) {
            self.through('_')?;
        } else if self.take(&["cv", "CI1", "CI2"]) {
            self.nested(Self::kind)?;
        } else {
            // An operator, a constructor or a destructor.
            self.rest
                .starts_with(|it: char| it.is_ascii_lowercase() || "CD".contains(it))
                .then_some(())?;
            self.copy(2)?;
        }
        while self.take(&["B"]) {
            self.source_name()?;
        }
        self.take(&["M"]);
        Some(())
    }

    /// Template arguments, if there are any.
    fn arguments(&mut self) -> Option<()> {
        if self.take(&["I"]) { self.list(Self::argument) } else { Some(()) }
    }

    fn argument(&mut self) -> Option<()> {
        if self.at_declaration() {
            self.dropped(Self::declaration)
        } else if self.at(&["Q"]) {
            self.requires_clause()
        } else if self.take(&["X"]) {
            self.list(Self::expression)
        } else if self.take(&["J"]) {
            self.list(Self::argument)
        } else if self.at(&["L"]) {
            self.expression()
        } else {
            self.kind()
        }
    }

    fn at_declaration(&self) -> bool {
        self.at(&["Ty", "Tk", "Tn", "Tt", "Tp"])
    }

    fn declaration(&mut self) -> Option<()> {
        match self.copy(2)? {
            "Ty" => Some(()),
            "Tk" => self.name(false),
            "Tn" => self.kind(),
            "Tt" => self.list(Self::argument),
            "Tp" => self.nested(Self::declaration),
            _ => None,
        }
    }

    /// The grammar's `<type>`.
    fn kind(&mut self) -> Option<()> {
        let start = self.out.len();
        if self.at(&["r", "V", "K", "U"]) && !self.at(&["Ut", "Ul"]) {
            // Address spaces and `const` make one part together.
            while self.take(&["U"]) {
                self.source_name()?;
                self.arguments()?;
            }
            while self.take(&["r", "V", "K"]) {}
            self.nested(if self.at(&["F", "Do"]) { Self::function } else { Self::kind })?;
        } else if self.at(&["F", "Do"]) {
            self.function()?;
        } else if self.take(&["P", "R", "O", "C", "G", "Dp"]) {
            self.nested(Self::kind)?;
        } else if self.take(&["M"]) {
            self.nested(Self::kind)?;
            self.nested(Self::kind)?;
        } else if self.take(&["A", "Dv"]) {
            if self.digits()?.is_empty() && !self.at(&["_"]) {
                self.nested(Self::expression)?;
            }
            self.take(&["_"]).then_some(())?;
            self.nested(Self::kind)?;
        } else if self.take(&["u"]) {
            self.source_name()?;
            self.arguments()?;
        } else if self.at(&["Dk", "DK"]) {
            self.dropped(|it| it.copy(2).and_then(|_| it.name(false)))?;
            self.out.push_str("Da");
        } else if self.take(&["DF", "DB", "DU"]) {
            self.digits()?;
            return self.copy(1).map(drop);
        } else if self.at(&["D"]) && !self.at(&["Dt", "DT"]) {
            return self.copy(2).map(drop);
        } else if self.rest.starts_with(|it: char| it.is_ascii_lowercase()) {
            return self.copy(1).map(drop);
        } else {
            self.take(&["Ts", "Tu", "Te"]);
            return self.name(true);
        }
        self.remember(start, false)
    }

    fn function(&mut self) -> Option<()> {
        self.take(&["DoF", "F"]).then_some(())?;
        self.take(&["Y"]);
        self.list(|it| if it.at(&["RE", "OE"]) { it.copy(1).map(drop) } else { it.kind() })
    }

    fn expression(&mut self) -> Option<()> {
        self.take(&["gs"]);
        if self.take(&["L_Z"]) {
            return self.list(Self::encoding);
        } else if self.take(&["L"]) {
            self.nested(Self::kind)?;
            return self.through('E');
        } else if self.at(&["T"]) {
            self.parameter()?;
            return self.arguments();
        } else if self.at(&["fp", "fL0", "fL1", "fL2", "fL3"]) {
            return if self.take(&["fpT"]) { Some(()) } else { self.through('_') };
        } else if self.at_digit() || self.at(&["on"]) {
            return self.simple_id();
        } else if self.take(&["u"]) {
            self.source_name()?;
            return self.list(Self::argument);
        }
        // The operands: `e` is an expression, `t` a type, `l` expressions up to `E`, `o` an
        // operator and `n` a name.
        let operands = match self.copy(2)? {
            "sr" => return self.qualified_id(),
            "sP" => return self.list(Self::argument),
            "rq" | "rQ" => return self.list(Self::requirement),
            "cv" => {
                self.nested(Self::kind)?;
                if self.take(&["_"]) { "l" } else { "e" }
            }
            "pp" | "mm" => {
                self.take(&["_"]);
                "e"
            }
            "tr" => "",
            "st" | "at" | "ti" => "t",
            "ps" | "ng" | "ad" | "de" | "co" | "nt" | "sz" | "az" | "te" | "nx" | "sZ" | "sp"
            | "tw" | "dl" | "da" | "aw" => "e",
            "dc" | "sc" | "cc" | "rc" => "te",
            "cl" | "il" => "l",
            "tl" => "tl",
            "fl" | "fr" => "oe",
            "fL" | "fR" => "oee",
            "di" => "ne",
            "qu" | "dX" => "eee",
            "nw" | "na" | "so" => return None,
            _ => "ee",
        };
        operands.chars().try_for_each(|operand| match operand {
            'e' => self.nested(Self::expression),
            't' => self.nested(Self::kind),
            'l' => self.list(Self::expression),
            'o' => self.copy(2).map(drop),
            _ => self.source_name(),
        })
    }

    fn simple_id(&mut self) -> Option<()> {
        if self.take(&["on"]) {
            self.unqualified_name()?
        } else {
            self.source_name()?
        }
        self.arguments()
    }

    /// What follows `sr`: a name such as `ns::trait<T>::value`, whose parts get no numbers.
    fn qualified_id(&mut self) -> Option<()> {
        let has_levels = self.take(&["N"]) || self.at_digit();
        if !self.at_digit() {
            self.nested(Self::kind)?;
        }
        if has_levels {
            self.list(Self::simple_id)?;
        }
        self.simple_id()
    }

    /// One item of a `requires` expression, or one of the parameter types before them.
    fn requirement(&mut self) -> Option<()> {
        if self.take(&["X"]) {
            self.expression()?;
            self.take(&["N"]);
            if self.take(&["R"]) { self.name(false) } else { Some(()) }
        } else if self.take(&["Q"]) {
            self.expression()
        } else if self.take(&["_"]) {
            Some(())
        } else {
            // `T` starts both a required type and a template parameter, which `_` ends.
            let is_parameter = self.rest.strip_prefix('T').is_some_and(|rest| {
                rest.trim_start_matches(|it: char| it.is_ascii_digit() || it == 'L')
                    .starts_with('_')
            });
            if !is_parameter {
                self.take(&["T"]);
            }
            self.kind()
        }
    }
}
