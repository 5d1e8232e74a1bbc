// Small persistent sets of variables.
#include "lower/ownership.h"

VarSet set_union(Ctx *cx, VarSet a, VarSet b) {
  if (!set_difference(cx, b, a).count) return a;
  if (!a.count) return b;
  VarSet result = {0, NEW_ARRAY(cx, Var *, a.count + b.count)};
  for (int i = 0, j = 0; i < a.count || j < b.count;) {
    bool from_a = j == b.count || (i < a.count && a.vars[i]->id <= b.vars[j]->id);
    Var *var = from_a ? a.vars[i++] : b.vars[j++];
    if (!result.count || result.vars[result.count - 1] != var) result.vars[result.count++] = var;
  }
  return result;
}

bool set_has(VarSet set, const Var *var) {
  for (int low = 0, high = set.count; low < high;) {
    int middle = (low + high) / 2;
    if (set.vars[middle] == var) return true;
    if (set.vars[middle]->id < var->id)
      low = middle + 1;
    else
      high = middle;
  }
  return false;
}

VarSet set_difference(Ctx *cx, VarSet a, VarSet b) {
  if (!b.count) return a;
  if (a.vars == b.vars) return (VarSet){0};
  int kept = 0;
  for (int i = 0; i < a.count; i++) kept += !set_has(b, a.vars[i]);
  if (kept == a.count) return a;
  VarSet result = {0, kept ? NEW_ARRAY(cx, Var *, kept) : NULL};
  for (int i = 0; result.count < kept; i++)
    if (!set_has(b, a.vars[i])) result.vars[result.count++] = a.vars[i];
  return result;
}
