//! Splits text into tokens, and offers them to the parser one at a time.

use std::borrow::Cow;
use std::fmt;

use super::ParseError;

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// A place in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub(super) const START: Self = Self { line: 1, column: 1 };

    pub(super) fn error(self, message: impl Into<String>) -> ParseError {
        ParseError { line: self.line, column: self.column, message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'t> {
    /// A keyword, a bare name or a number.
    Word(&'t str),
    Quoted(Cow<'t, str>),
    Mark(char),
    /// The end of a line, outside all brackets.
    Newline,
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word:.40}`"),
            Self::Quoted(_) => f.write_str("a quoted name"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_debug()),
            Self::Newline => f.write_str("the end of the line"),
            Self::End => f.write_str("the end of the file"),
        }
    }
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '-' | '+')
}

/// The current token, and the text after it.
#[derive(Clone)]
pub(super) struct Lexer<'t> {
    pub token: Token<'t>,
    /// Where the current token starts.
    pub at: Position,
    rest: &'t str,
    next: Position,
    open_brackets: u32,
}

/// Reading characters.
impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { token: Token::Newline, at: Position::START, rest, next: Position::START, open_brackets: 0 }
    }

    /// Moves on to the next token.
    pub(super) fn advance(&mut self) -> Result<()> {
        self.token = loop {
            self.at = self.next;
            let word = self.take_while(is_word_character);
            if !word.is_empty() {
                break Token::Word(word);
            }
            match self.take() {
                None => break Token::End,
                Some(';') => _ = self.take_while(|c| !matches!(c, '\n' | '\r')),
                Some('"') => break Token::Quoted(self.quoted()?),
                Some(end @ ('\n' | '\r')) => {
                    if end == '\r' && self.rest.starts_with('\n') {
                        self.take();
                    }
                    self.next = Position { line: self.next.line + 1, column: 1 };
                    if self.open_brackets == 0 {
                        break Token::Newline;
                    }
                }
                Some(space) if space.is_whitespace() => {}
                Some(mark) => {
                    let change = i32::from(matches!(mark, '(' | '[')) - i32::from(matches!(mark, ')' | ']'));
                    self.open_brackets = self.open_brackets.saturating_add_signed(change);
                    break Token::Mark(mark);
                }
            }
        };
        Ok(())
    }

    fn take(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        self.next.column += 1;
        Some(first)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.next.column += taken.chars().count() as u32;
        taken
    }

    /// The rest of a quoted name.
    fn quoted(&mut self) -> Result<Cow<'t, str>> {
        let plain = |c| !matches!(c, '"' | '\\' | '\n' | '\r');
        let mut name = Cow::Borrowed(self.take_while(plain));
        loop {
            let at = self.next;
            match self.take() {
                Some('"') => return Ok(name),
                Some('\\') => {
                    let unknown = || at.error(r#"the escapes are \", \\ and \u{HEX}"#);
                    name.to_mut().push(self.escape().ok_or_else(unknown)?);
                    name.to_mut().push_str(self.take_while(plain));
                }
                _ => return Err(self.at.error("this quote is not closed")),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        match self.take()? {
            itself @ ('"' | '\\') => Some(itself),
            'u' if self.take()? == '{' => {
                let code = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16).ok()?;
                char::from_u32(code).filter(|_| self.take() == Some('}'))
            }
            _ => None,
        }
    }
}

/// Reading tokens.
impl<'t> Lexer<'t> {
    pub(super) fn expected(&self, what: impl fmt::Display) -> ParseError {
        self.at.error(format!("expected {what}, found {}", self.token))
    }

    pub(super) fn word(&self) -> Option<&'t str> {
        if let Token::Word(word) = self.token { Some(word) } else { None }
    }

    pub(super) fn sees(&self, mark: char) -> bool {
        self.token == Token::Mark(mark)
    }

    /// Whether the token after the current one is `mark`.
    pub(super) fn sees_next(&self, mark: char) -> bool {
        let mut ahead = self.clone();
        ahead.advance().is_ok() && ahead.sees(mark)
    }

    pub(super) fn eat(&mut self, mark: char) -> Result<bool> {
        if self.sees(mark) { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub(super) fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(Token::Mark(mark))) }
    }

    /// Takes the current token if it is a word that `meaning` knows.
    pub(super) fn eat_as<T>(&mut self, meaning: impl FnOnce(&'t str) -> Option<T>) -> Result<Option<T>> {
        let Some(found) = self.word().and_then(meaning) else { return Ok(None) };
        self.advance()?;
        Ok(Some(found))
    }

    pub(super) fn expect_as<T>(
        &mut self,
        what: &str,
        meaning: impl FnOnce(&'t str) -> Option<T>,
    ) -> Result<T> {
        self.eat_as(meaning)?.ok_or_else(|| self.expected(what))
    }

    pub(super) fn eat_word(&mut self, keyword: &str) -> Result<bool> {
        Ok(self.eat_as(|word| (word == keyword).then_some(()))?.is_some())
    }

    pub(super) fn expect_word(&mut self, keyword: &str) -> Result<()> {
        if self.eat_word(keyword)? { Ok(()) } else { Err(self.expected(Token::Word(keyword))) }
    }

    pub(super) fn skip_newlines(&mut self) -> Result<()> {
        while self.token == Token::Newline {
            self.advance()?;
        }
        Ok(())
    }

    /// `(item)`, after the current word.
    pub(super) fn argument<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.advance()?;
        self.expect('(')?;
        let item = item(self)?;
        self.expect(')')?;
        Ok(item)
    }

    /// Items between brackets, separated by commas.
    pub(super) fn list<T>(
        &mut self,
        [open, close]: [char; 2],
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close)? {
            items.push(item(self)?);
            if !self.eat(',')? && !self.sees(close) {
                return Err(self.expected(format_args!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }
}
