/* These functions issue the operation that the parameters ask for, and say what it must do. Every
 * accumulate adds.
 *
 * Builds on: test:single/reduce:sum/count:1,7/target:other,self/promise:local,remote
 */
#include "epoch.h"

enum op { PUT, GET, ACC, GACC, FOP, CAS, RPUT, RGET, RACC, RGACC };

typedef struct {
    void *address;
    int count;
    MPI_Datatype type;
} Buffer;

typedef struct {
    enum op op;
    Buffer origin;
    /* The buffer that the operation writes. For a get, MPI calls it the origin buffer. */
    Buffer result;
    T compare;
    int target;
    MPI_Aint displacement;
    int target_count;
    MPI_Datatype target_type;
    MPI_Request request;
} Operation;

static inline enum op chosen_op(void) {
    static const char *const ops[] = {"op:put", "op:get",  "op:acc",  "op:gacc", "op:fop",   "op:cas",
                                      "op:rput", "op:rget", "op:racc", "op:rgacc", NULL};
    return choice(ops, PUT);
}

static inline int fetches(enum op op) {
    return op != PUT && op != RPUT && op != ACC && op != RACC;
}

/* Returns the value of a target's element after the operation. A compare-and-swap always matches. */
static inline T updated(enum op op, T old, T operand) {
    if (op == GET || op == RGET) return old;
    if (op == PUT || op == RPUT || op == CAS) return operand;
    return old + operand;
}

/* Describes an operation on `count` adjacent elements. */
static inline Operation contiguous(enum op op, T *origin, T *result, int count, int target, MPI_Aint displacement) {
    return (Operation){.op = op,
                       .origin = {origin, count, ELEMENT_TYPE},
                       .result = {result, count, ELEMENT_TYPE},
                       .target = target,
                       .displacement = displacement,
                       .target_count = count,
                       .target_type = ELEMENT_TYPE,
                       .request = MPI_REQUEST_NULL};
}

#define ORIGIN o->origin.address, o->origin.count, o->origin.type
#define RESULT o->result.address, o->result.count, o->result.type
#define TARGET o->target, o->displacement, o->target_count, o->target_type

/* The description must stay in place until the operation is complete. */
static inline void issue(Operation *o, MPI_Win win) {
    void *origin = o->origin.address;
    void *result = o->result.address;
    switch (o->op) {
    case PUT: TRY(MPI_Put(ORIGIN, TARGET, win)); break;
    case GET: TRY(MPI_Get(RESULT, TARGET, win)); break;
    case ACC: TRY(MPI_Accumulate(ORIGIN, TARGET, MPI_SUM, win)); break;
    case GACC: TRY(MPI_Get_accumulate(ORIGIN, RESULT, TARGET, MPI_SUM, win)); break;
    case FOP: TRY(MPI_Fetch_and_op(origin, result, ELEMENT_TYPE, o->target, o->displacement, MPI_SUM, win)); break;
    case CAS: TRY(MPI_Compare_and_swap(origin, &o->compare, result, ELEMENT_TYPE, o->target, o->displacement, win)); break;
    case RPUT: TRY(MPI_Rput(ORIGIN, TARGET, win, &o->request)); break;
    case RGET: TRY(MPI_Rget(RESULT, TARGET, win, &o->request)); break;
    case RACC: TRY(MPI_Raccumulate(ORIGIN, TARGET, MPI_SUM, win, &o->request)); break;
    case RGACC: TRY(MPI_Rget_accumulate(ORIGIN, RESULT, TARGET, MPI_SUM, win, &o->request)); break;
    }
}

/* Issues the operation, and waits for its request if it has one. */
static inline void issue_and_wait(Operation *o, MPI_Win win) {
    issue(o, win);
    TRY(MPI_Wait(&o->request, MPI_STATUS_IGNORE));
}
