//! Passes that hold state or can fail, and series of passes that a host puts together.

use std::error::Error;
use std::str::FromStr;
use std::sync::Arc;

use vplan_core::{Plan, VerifyError, verify};

use crate::{Context, Pass, passes};

/// Whether a transform changed the plan, or else why it gave up.
pub type Outcome = Result<bool, Box<dyn Error + Send + Sync>>;

/// A named transform, which may hold state and may fail. Every [`Pass`] is one.
///
/// Threads may share it, so state that changes belongs in a `Mutex` or an atomic.
pub trait Transform: Send + Sync {
    /// Its name, for dumps and errors.
    fn name(&self) -> &'static str;

    /// Leaves a plan that refines `plan`, and says whether it is another one.
    fn apply(&self, plan: &mut Plan, context: &Context<'_>) -> Outcome;
}

impl Transform for Pass {
    fn name(&self) -> &'static str {
        self.name
    }

    fn apply(&self, plan: &mut Plan, context: &Context<'_>) -> Outcome {
        // A copy makes a new plan even where it changes nothing, so only the text can tell.
        let before = plan.to_string();
        self.run(plan, context);
        Ok(plan.to_string() != before)
    }
}

/// A host keeps a clone, to read the state afterwards.
impl<T: Transform + ?Sized> Transform for Arc<T> {
    fn name(&self) -> &'static str {
        T::name(self)
    }

    fn apply(&self, plan: &mut Plan, context: &Context<'_>) -> Outcome {
        T::apply(self, plan, context)
    }
}

/// Why transforms could not be run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// No pass has this name.
    #[error("there is no pass `{0}`")]
    Unknown(String),
    /// The plan was not valid to begin with.
    #[error("the plan is not valid: {0}")]
    Invalid(VerifyError),
    /// A transform gave up.
    #[error("`{pass}` failed: {error}")]
    Failed {
        /// Its name.
        pass: &'static str,
        /// What it said.
        error: Arc<dyn Error + Send + Sync>,
    },
    /// A transform left a plan that is not valid. Only a debug build looks.
    #[error("after `{pass}`, {error}")]
    Broke {
        /// Its name.
        pass: &'static str,
        /// What is wrong with the plan.
        error: VerifyError,
    },
}

impl PassError {
    /// In a debug build, blames `pass` if the `plan` that it left is not valid.
    fn check_after(pass: &'static str, plan: &Plan) -> Result<(), Self> {
        if cfg!(debug_assertions) {
            verify(plan).map_err(|error| Self::Broke { pass, error })
        } else {
            Ok(())
        }
    }
}

/// Transforms that run one after another, on whole plans. It parses from names with commas between.
#[derive(Clone, Default)]
pub struct Pipeline(Vec<Arc<dyn Transform>>);

impl Pipeline {
    /// A pipeline that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// This pipeline, and then `transform`.
    pub fn then(mut self, transform: impl Transform + 'static) -> Self {
        self.0.push(Arc::new(transform));
        self
    }

    /// This pipeline, and then a `series` such as [`FINISH`](crate::FINISH).
    pub fn then_all(self, series: &[Pass]) -> Self {
        series.iter().fold(self, |pipeline, &pass| pipeline.then(pass))
    }

    /// This pipeline, and then the [`passes`] with these `names`, which commas separate.
    pub fn then_named(self, names: &str) -> Result<Self, PassError> {
        names.split(',').map(str::trim).filter(|name| !name.is_empty()).try_fold(self, |pipeline, name| {
            let pass =
                passes().find(|pass| pass.name == name).ok_or_else(|| PassError::Unknown(name.into()))?;
            Ok(pipeline.then(*pass))
        })
    }

    /// The transforms, in order.
    pub fn transforms(&self) -> impl Iterator<Item = &dyn Transform> {
        self.0.iter().map(|transform| &**transform)
    }

    /// Transforms `plan`, and says whether it changed. After an error it is as it was.
    pub fn run(&self, plan: &mut Plan, context: &Context<'_>) -> Result<bool, PassError> {
        verify(plan).map_err(PassError::Invalid)?;
        let (mut draft, mut changed) = (plan.clone(), false);
        for transform in self.transforms() {
            changed |= transform.apply_checked(&mut draft, context)?;
        }
        if changed {
            *plan = draft;
        }
        Ok(changed)
    }
}

impl dyn Transform + '_ {
    /// [`Transform::apply`], with the blame put on this transform if it fails or breaks the plan.
    pub fn apply_checked(&self, plan: &mut Plan, context: &Context<'_>) -> Result<bool, PassError> {
        let pass = self.name();
        let changed =
            self.apply(plan, context).map_err(|error| PassError::Failed { pass, error: error.into() })?;
        PassError::check_after(pass, plan).map(|()| changed)
    }
}

impl FromStr for Pipeline {
    type Err = PassError;

    fn from_str(names: &str) -> Result<Self, PassError> {
        Self::new().then_named(names)
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.transforms().map(Transform::name)).finish()
    }
}
