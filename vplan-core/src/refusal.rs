//! Why a loop stays scalar.

use strum::{EnumIter, IntoStaticStr};

use crate::Value;

/// Why a loop stays scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// A hint or a decision asks for scalar code.
    Disabled,
    /// The function may use no vector registers.
    NoVectorUnit,
    /// The loop already works on vectors.
    AlreadyVector,
    /// The control flow is irreducible, or the loop never ends.
    ControlFlow,
    /// The loop is past a stated limit.
    TooLarge,
    /// A value has a type that cannot be a lane.
    UnsupportedType,
    /// An operation has effects that the plan cannot see.
    OpaqueEffects,
    /// An access may trap.
    MayTrap,
    /// An exit cannot be tested ahead of the iterations before it.
    UnsafeExit,
    /// Memory that an exit depends on cannot be read ahead.
    UnsafeReadAhead,
    /// Two accesses may overlap, and no run-time check can tell.
    UnknownAlias,
    /// Telling the accesses apart takes too many run-time checks.
    TooManyChecks,
    /// An iteration needs memory that a nearby one writes.
    Dependence,
    /// A value depends on its own previous value in no way that lanes can share.
    SerialCycle,
    /// A reduction's intermediate value is used elsewhere.
    ChainEscapes,
    /// Floats on vectors would not behave as they do on scalars.
    InexactFloats,
    /// The forced vectorization factor is not legal for this loop and target.
    ForcedWidth,
    /// A check before the vector loop can never pass.
    NeverEntered,
    /// No vector loop is expected to be faster.
    NotProfitable,
    /// Another loop of the nest is vectorized instead.
    OtherLoopChosen,
    /// The cost model gave no answer.
    CostModelFailed,
    /// The like operations within an iteration are packed into vectors instead.
    BodyPacked,
    /// The plan breaks an invariant.
    InvalidPlan,
    /// A pass of the host's own gave up, or broke the plan.
    PassFailed,
    /// The vector code needs an operation that the target lacks, and that has no expansion.
    UnsupportedOperation,
    /// The planner met a fault of its own.
    Internal,
}

impl Reason {
    /// A stable name for programs to match on.
    pub fn code(self) -> &'static str {
        self.into()
    }

    /// The cause, and what the user could change, if anything.
    pub fn explanation(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Disabled => ("vectorization is switched off for this loop", None),
            Self::NoVectorUnit => {
                ("the function may use no vector unit", Some("compile for a processor that has one"))
            }
            Self::AlreadyVector => ("the loop already works on vectors", None),
            Self::ControlFlow => ("its control flow cannot be turned into masks", None),
            Self::TooLarge => ("the loop is too large", Some("split it into smaller loops")),
            Self::UnsupportedType => ("a value has a type that cannot be a vector lane", None),
            Self::OpaqueEffects => (
                "an operation may have side effects",
                Some("inline the call or declare it const; move volatile and atomic accesses out"),
            ),
            Self::MayTrap => (
                "an access may trap, and the effects before it must stay in order",
                Some("name the heap, or declare how many bytes are accessible"),
            ),
            Self::UnsafeExit => ("an exit depends on work that cannot be done ahead", None),
            Self::UnsafeReadAhead => (
                "an exit depends on memory that may not be read ahead",
                Some("declare how many bytes are dereferenceable"),
            ),
            Self::UnknownAlias => (
                "two accesses may overlap, and their bounds are unknown",
                Some("declare the pointers restrict"),
            ),
            Self::TooManyChecks => {
                ("too many run-time overlap checks would be needed", Some("declare the pointers restrict"))
            }
            Self::Dependence => ("an iteration depends on memory that a nearby one writes", None),
            Self::SerialCycle => ("each iteration needs the result of the one before", None),
            Self::ChainEscapes => ("an intermediate value of a reduction is used elsewhere", None),
            Self::InexactFloats => (
                "the target's vectors would give other floats than its scalars",
                Some("allow approximate arithmetic, as -ffast-math does"),
            ),
            Self::ForcedWidth => (
                "the forced vectorization factor is not legal here",
                Some("force a smaller or a fixed one, or none"),
            ),
            Self::NeverEntered => ("a check before the vector loop could never pass", None),
            Self::NotProfitable => {
                ("the scalar loop is expected to be faster", Some("force a vectorization factor"))
            }
            Self::OtherLoopChosen => ("another loop of the nest is vectorized instead", None),
            Self::CostModelFailed => ("the cost model gave no answer", None),
            Self::BodyPacked => ("the operations within an iteration are vectorized instead", None),
            Self::InvalidPlan => ("the plan was refused", None),
            Self::PassFailed => ("a pass did not succeed", None),
            Self::UnsupportedOperation => ("the vector code needs an operation that the target lacks", None),
            Self::Internal => ("the planner failed", Some("report this as a bug")),
        }
    }
}

/// A reason, with the recipe at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// Why.
    pub reason: Reason,
    /// The recipe at fault, if one is.
    pub recipe: Option<Value>,
}

impl Reason {
    /// A refusal that blames `recipe`.
    pub fn at(self, recipe: Value) -> Refusal {
        Refusal { reason: self, recipe: Some(recipe) }
    }
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self { reason, recipe: None }
    }
}
