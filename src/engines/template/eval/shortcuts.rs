//! The commonest calls, made without copying their arguments. Each shortcut gives what its function would give, or else
//! leaves the call to that function.

use super::{Run, at};
use crate::base::diag::Result;
use crate::engines::template::budget::{BYTE, STEP, fits};
use crate::engines::template::functions::{Function, Shortcut};
use crate::engines::template::syntax::{Arguments, Expression, Kind};
use crate::engines::template::value::{ListType, Value};

/// The longest text that is compared without a charge to the budget.
const SHORT: usize = 64;

impl Run<'_> {
    /// The value of a variable or of the dot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn peek<'v>(&'v self, expression: &Expression, dot: &'v Value) -> Option<&'v Value> {
        match expression.kind {
            Kind::Variable(slot) => self.stack.get(self.frame + slot),
            Kind::Dot => Some(dot),
            _ => None,
        }
    }

    /// The fast path for a call whose arguments are one variable and at most one constant.
    #[inline(never)]
    pub(super) fn shortcut(&self, shortcut: Shortcut, given: &Arguments, dot: &Value) -> Option<Value> {
        let (first, second) = match (&*given.written, given.piped.as_deref()) {
            ([first, second], None) | ([first], Some(second)) => (first, second),
            ([only], None) | ([], Some(only)) if shortcut == Shortcut::KindOf => {
                return Some(self.peek(only, dot)?.kind().into());
            }
            _ => return None,
        };
        match (shortcut, &first.kind, &second.kind) {
            (Shortcut::Index, _, Kind::Int(index)) => match self.peek(first, dot)? {
                Value::List(items, _) => items.get(*index as usize).filter(|item| !item.is_nil()).cloned(),
                _ => None,
            },
            (Shortcut::Eq | Shortcut::Ne, Kind::Text(constant), _)
            | (Shortcut::Eq | Shortcut::Ne, _, Kind::Text(constant)) => {
                let Value::Text(text) = self.peek(first, dot).or_else(|| self.peek(second, dot))? else { return None };
                (constant.len() <= SHORT).then(|| Value::Bool((text == constant) == (shortcut == Shortcut::Eq)))
            }
            (Shortcut::KindIs, Kind::Text(kind), _) => {
                Some(Value::Bool(*kind == self.peek(second, dot)?.kind().as_bytes()))
            }
            _ => None,
        }
    }

    /// `$list = append $list ITEM`, or the same with `concat`. If nobody else holds the list, it grows in place, so that
    /// a loop which builds one takes linear time. False if `value` has another form.
    #[inline]
    pub(super) fn grow_in_place(&mut self, slot: usize, value: &Expression, dot: &Value) -> Result<bool> {
        let Expression { span, kind } = value.without_parentheses();
        let Kind::Call { function: function @ Function { shortcut, .. }, name, arguments } = kind else {
            return Ok(false);
        };
        match (shortcut, arguments.written.first()) {
            (Shortcut::Append | Shortcut::Concat, Some(Expression { kind: Kind::Variable(own), .. }))
                if *own == slot && arguments.count() == 2 => {}
            _ => return Ok(false),
        }
        let (place, first) = (self.frame + slot, self.stack.len());
        self.descend(*span)?;
        self.push_arguments(arguments, dot)?;
        self.depth -= 1;
        self.stack[place] = Value::NULL;
        let (list, kind, added) = match &mut self.stack[first..] {
            [Value::List(list, kind), item] if *shortcut == Shortcut::Append => {
                (list, kind, std::slice::from_ref(item))
            }
            [Value::List(list, kind), Value::List(items, _)] if !list.is_empty() => (list, kind, &**items),
            _ => {
                self.stack[place] = self.apply(*span, function, name, first)?;
                return Ok(true);
            }
        };
        let copied = added.len() + if list.is_last_holder() { 0 } else { list.len() };
        let work = self.context.budget.spend(4 * STEP + copied * size_of::<Value>() * BYTE);
        work.and_then(|()| fits((list.len() + added.len()) * size_of::<Value>())).map_err(at(*span))?;
        // The buffer grows by an eighth, since doubling would take more memory than the budget was charged for.
        let items = list.make_mut();
        if items.capacity() - items.len() < added.len() {
            items.reserve_exact(added.len().max(items.len() / 8));
        }
        items.extend_from_slice(added);
        *kind = ListType::Any;
        self.stack.swap(place, first);
        self.stack.truncate(first);
        Ok(true)
    }
}
