-- Every file runs again whenever one is added or edited, so each must be safe to repeat.
create table if not exists orders (id bigint primary key, cents bigint not null);

create or replace function total_cents() returns numeric
language sql as $$ select sum(cents) from orders $$;
