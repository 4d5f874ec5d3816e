# shellcheck shell=bash
# The exported names, as patterns for the shell's brace expansion, each with its symbol version.
#
# A released name never goes away or changes version. To add names after a release, give them the next node of
# src/exports.map, now ISOSHMEM_1.2, and put them in the call of `names ISOSHMEM_1.2` here. The test prints those it misses.

names_in_shmem() {
    local amo=int,long,longlong,uint,ulong,ulonglong,int32,int64,uint32,uint64,size,ptrdiff
    local sync=$amo,short,ushort
    local integer=$sync,char,schar,uchar,int8,int16,uint8,uint16
    local real=float,double,longdouble complex=complexf,complexd
    local old=int,long,longlong bits=8,16,32,64,128
    local s='{,p}shmem' ctx='{,p}shmem{,_ctx}'

    names ISOSHMEM_1 \
        "${s}_{init,init_thread,finalize,global_exit,my_pe,n_pes,pcontrol,ptr}" \
        "${s}_{query_{initialized,thread},info_get_{name,version},{pe,addr}_accessible}" \
        "${s}_{malloc,malloc_with_hints,calloc,realloc,align,free}" \
        "${s}_team_{my_pe,n_pes,get_config,translate_pe,split_{strided,2d},destroy,ptr,sync,create_ctx}" \
        "${s}_ctx_{create,destroy,get_team,session_{start,stop}}" \
        "${ctx}_{fence,quiet,pe_quiet,signal_{add,set}}" \
        "${ctx}_{$integer,$real}_{p,g,{put,get,put_signal}{,_nbi},{i,ib}{put,get}}" \
        "${ctx}_{put{mem,$bits}{,_signal},get{mem,$bits}}{,_nbi}" \
        "${ctx}_{i,ib}{put,get}{$bits}" \
        "${ctx}_{$amo,float,double}_atomic_{set,{fetch,swap}{,_nbi}}" \
        "${ctx}_{$amo}_atomic_{add,inc,and,or,xor,{compare_swap,fetch_{add,inc,and,or,xor}}{,_nbi}}" \
        "${s}_{$sync}_{test,wait_until}{,_{all,any,some}{,_vector}}" \
        "${s}_{signal_{fetch,wait_until},{set,test,clear}_lock,{barrier,sync}{,_all}}" \
        "${s}_{$integer,$real}_{alltoall,alltoalls,broadcast,collect,fcollect,{min,max}_reduce}" \
        "${s}_{alltoall,alltoalls,broadcast,collect,fcollect}{mem,32,64}" \
        "${s}_{$integer}_{and,or,xor}_reduce" \
        "${s}_{$integer,$real,$complex}_{prod_reduce,sum_{reduce,inscan,exscan}}"

    # Deprecated.
    names ISOSHMEM_1 \
        "{,p}{start_pes,_my_pe,_num_pes,shmalloc,shmemalign,shrealloc,shfree}" \
        "${s}_{swap,wait,wait_until,{set,clear}_cache{,_line}_inv,udcflush{,_line}}" \
        "${s}_{$amo}_{add,inc,fadd,finc,cswap}" \
        "${s}_{$amo,float,double}_{fetch,set,swap}" \
        "${s}_{short,$old}_{wait,{and,or,xor}_to_all}" \
        "${s}_{short,$old,$real}_{min,max}_to_all" \
        "${s}_{short,$old,$real,$complex}_{sum,prod}_to_all"

    names ISOSHMEM_1 isoshmem_inline_v1 \
        "shmemx_{address_of,offset_of,allgather,{data,atomic}_route,ctx_counter,error_string,heap_usage}" \
        "shmemx_{register,deregister,registrations,window_{create,destroy}}" \
        "shmemx_packet_{size,borrow,return,put,put_signal}" \
        "shmemx_{device_count,{malloc,free}_device}"

    names ISOSHMEM_1.2 "shmemx_{network,set_wait_hook,window_address,name_{create,destroy,text,memory}}" \
        "shmemx{,_ctx}_{{$amo,float,double}_{,ib}accumulate,ib{put,get}mem_nbi}"

    names ISOSHMEM_1.1 isoshmem_races_v1 "shmemx_{allow_races,call_site,network_info,init_with,wtime,team_split_color,req_{test,wait}}" \
        "shmemx_{barrier_all,sync_all,team_sync}_nb" "shmemx{,_ctx}_{quiet_nb,local_complete}" \
        "shmemx_{$integer,$real}_{alltoall,alltoalls,broadcast,collect,fcollect,{min,max}_reduce}_nb" \
        "shmemx_{alltoall,alltoalls,broadcast,collect,fcollect}mem_nb" \
        "shmemx_{$integer}_{and,or,xor}_reduce_{nb,scatter,scatter_nb}" \
        "shmemx_{$integer,$real}_{alltoallv,{min,max}_reduce_scatter}{,_nb}" \
        "shmemx_{$integer,$real,$complex}_{{sum,prod}_reduce_{nb,scatter,scatter_nb},sum_{inscan,exscan}_nb}" \
        "shmemx_{$old,uint,ulong,ulonglong,float,double}_{min,max}loc_reduce{,_nb}" \
        "shmemx{,_ctx}_{float,double}_atomic_{add,fetch_add{,_nbi}}" \
        "shmemx{,_ctx}_{$amo,float,double}_atomic_{min,max,fetch_{min,max}{,_nbi},add_indexed}" \
        "shmemx{,_ctx}_{{$integer,$real}_{get,put},getmem,putmem}_indexed"
}

names_in_shmem_local() {
    names ISOSHMEM_1 isoshmem_local_v1 "shmemx_{malloc,align,free}_local"
}
