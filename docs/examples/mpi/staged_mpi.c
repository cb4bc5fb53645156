/* Makes an MPI with no GPU support carry device buffers. Linked ahead of the MPI library, these
 * functions replace its own and reach them through the profiling interface. A host buffer is passed
 * on as it is; any other travels in a view on the host. */
#include <mpi.h>
#include <stdio.h>

#include <ptrkind/transfer.h>

typedef struct staged {
  ptrkind_view view;
  char *address; /* to give to MPI */
  bool dense;    /* the datatype has no gaps */
} staged;

static int report(ptrkind_status status, MPI_Comm comm) {
  if (status == PTRKIND_OK) return MPI_SUCCESS;
  fprintf(stderr, "cannot stage a buffer: %s\n", ptrkind_status_text(status));
  MPI_Comm_call_errhandler(comm, MPI_ERR_BUFFER);
  return MPI_ERR_BUFFER;
}

/* Stages the whole span of the datatype, which must lie in one buffer and run forwards. */
static int stage(const void *buffer, int count, MPI_Datatype type, ptrkind_use use, MPI_Comm comm,
                 staged *out) {
  const ptrkind_place cpu = {PTRKIND_BACKEND_HOST, 0};
  MPI_Aint first = 0;
  MPI_Aint extent = 0;
  MPI_Aint true_extent = 0;
  int size = 0;
  MPI_Type_size(type, &size);
  MPI_Type_get_extent(type, &first, &extent);
  MPI_Type_get_true_extent(type, &first, &true_extent);
  if (count < 0 || extent < 0) return report(PTRKIND_ERROR_INVALID_ARGUMENT, comm);
  const size_t span = count == 0 ? 0 : (size_t)((count - 1) * extent + true_extent);

  /* Gaps are written back with the rest, so they have to be read first. */
  out->dense = size == extent && size == true_extent;
  if (!out->dense) use |= PTRKIND_USE_READ;
  const ptrkind_status status =
      ptrkind_make_available((const void *)((uintptr_t)buffer + (uintptr_t)first), span, cpu, use,
                             ptrkind_default_policy(), &out->view);
  out->address = (char *)((uintptr_t)out->view.data - (uintptr_t)first);
  return report(status, comm);
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status) {
  staged send = {0};
  staged receive = {0};
  MPI_Status own_status;
  if (status == MPI_STATUS_IGNORE) status = &own_status;

  int error = stage(sendbuf, sendcount, sendtype, PTRKIND_USE_READ, comm, &send);
  if (!error) error = stage(recvbuf, recvcount, recvtype, PTRKIND_USE_WRITE, comm, &receive);
  if (!error) {
    error = PMPI_Sendrecv(send.address, sendcount, sendtype, dest, sendtag, receive.address,
                          recvcount, recvtype, source, recvtag, comm, status);
  }
  if (!error && !receive.view.aliases) {
    /* A message may be shorter than its buffer, whose rest must stay as it is. */
    MPI_Count received = (MPI_Count)receive.view.size;
    if (receive.dense) MPI_Get_elements_x(status, MPI_BYTE, &received);
    error = report(ptrkind_view_write_back(&receive.view, (size_t)received), comm);
  }
  ptrkind_view_release(&send.view);
  ptrkind_view_release(&receive.view);
  return error;
}

/* The reduction runs on the CPU, so it needs staging even where the network does not. */
int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const bool in_place = sendbuf == MPI_IN_PLACE;
  const ptrkind_use result_use = PTRKIND_USE_WRITE | (in_place ? PTRKIND_USE_READ : 0);
  staged send = {0};
  staged result = {0};

  int error = stage(recvbuf, count, datatype, result_use, comm, &result);
  if (!error && !in_place) error = stage(sendbuf, count, datatype, PTRKIND_USE_READ, comm, &send);
  if (!error) {
    error = PMPI_Allreduce(in_place ? MPI_IN_PLACE : send.address, result.address, count, datatype,
                           op, comm);
  }
  if (!error) error = report(ptrkind_view_write_back(&result.view, result.view.size), comm);
  ptrkind_view_release(&send.view);
  ptrkind_view_release(&result.view);
  return error;
}
