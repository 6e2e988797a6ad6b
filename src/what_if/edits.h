#pragma once

#include <vector>

#include "what_if/change.h"
#include "what_if/draft.h"
#include "what_if/selector.h"

// Each function makes one kind of change, which it reads from `effect`, and fills in the rest of
// `effect`. They throw an InputError. docs/what-if.md has the rules.

namespace vkpool {

// These are in resize.cpp.
void drop_requests(Draft& draft, const Selection& selection, Effect& effect);
void scale_requests(Draft& draft, const Selection& selection, Effect& effect);

// These are in trim_to_uses.cpp.
void make_at_first_use(Draft& draft, const Selection& selection, Effect& effect);
void free_at_last_use(Draft& draft, const Selection& selection, Effect& effect);

// Each of these has a file of its own.
void delay_returns(Draft& draft, const Selection& selection, Effect& effect);
void update_in_place(Draft& draft, const Selection& selection, Effect& effect);
void preallocate(Draft& draft, const Selection& selection, Effect& effect);
/// There is a selection for each TAG.
void alias_requests(Draft& draft, const std::vector<Selection>& selections, Effect& effect);
void repack(Draft& draft, Effect& effect);

struct Offload {
  Selection selection;
  Effect* effect = nullptr;
};
/// It takes them all at once, because each makes room for the others.
void offload_requests(Draft& draft, const std::vector<Offload>& offloads);

}  // namespace vkpool
