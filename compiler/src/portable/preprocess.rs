//! Preprocesses a source, so that the translator sees the code that a compiler would.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::questions::Answers;
use crate::preprocessor::{
    Answer, Files, Mistake, Passed, Preprocessor, Reader, Token, condition, quoted,
};

/// A source with no macros or conditions left.
pub(super) struct Preprocessed {
    pub(super) tokens: Vec<Token>,
    /// Each with the number of tokens before it, and a token that gives its line.
    pub(super) passed: Vec<(usize, Token, Passed)>,
    /// What was assumed of the compiler, each with the number of its headers included by then.
    pub(super) questions: BTreeMap<String, usize>,
}

impl Preprocessed {
    /// A mistake becomes an `#error`, since it may rest on an assumption that the compiler corrects.
    pub(super) fn new(text: &str, files: &Files<'_>, answers: &Answers) -> Self {
        let asker = Asker {
            answers,
            undefined: HashSet::new(),
            compilers_headers: 0,
            questions: BTreeMap::new(),
        };
        let mut preprocessor = Preprocessor::new(files, asker);
        let outcome = preprocessor.run(text);
        let mut output = Self {
            tokens: preprocessor.tokens,
            passed: preprocessor.passed,
            questions: preprocessor.reader.questions,
        };
        if let Err(mistake) = outcome {
            output.tokens.clear();
            output
                .passed
                .retain(|(.., line)| matches!(line, Passed::Include(_)));
            output.refuse(mistake);
        }
        output
    }

    /// Has the compiler report a mistake, before anything else that it may say of the code.
    pub(super) fn refuse(&mut self, Mistake { at, message }: Mistake) {
        let line = format!("error {}", quoted(&message));
        self.passed.insert(0, (0, at, Passed::Directive(line)));
    }
}

/// Takes a name for undefined until the compiler shows otherwise, and notes each such assumption.
struct Asker<'a> {
    answers: &'a Answers,
    undefined: HashSet<Rc<str>>,
    compilers_headers: usize,
    questions: BTreeMap<String, usize>,
}

impl Reader for Asker<'_> {
    const TRANSLATES: bool = true;
    const MAX_TOKENS: usize = 10_000_000;
    const MAX_INCLUDES: usize = 100_000;

    fn ask(&mut self, question: &str) -> Answer {
        if self.undefined.contains(question) || question.starts_with("ANYROC_") {
            return Answer::Undefined;
        }
        if let Some(answer) = self.answers.0.get(question) {
            return Answer::Defined(answer.clone());
        }
        let assumed = self.questions.entry(question.into());
        assumed.or_insert(self.compilers_headers);
        Answer::Undefined
    }

    fn decide(&self, word: &Token, expression: Vec<Token>) -> Result<Option<bool>, Mistake> {
        let malformed = || Mistake::at(word, "this condition is not an integer expression");
        condition::holds(&expression)
            .map(Some)
            .ok_or_else(malformed)
    }

    fn misses_header(&mut self, _: &str, _: bool) {
        self.compilers_headers += 1;
    }

    fn undefines(&mut self, name: &Rc<str>) {
        self.undefined.insert(name.clone());
    }
}
